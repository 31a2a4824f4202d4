"""The peer for starting a desktop: Xvfb, jwm and Chromium, with default flags and no isolation.

It is given every fair advantage: a home in memory, Chromium's program without Debian's script
around it, no wait for jwm, and a page that comes straight from loopback.
"""

import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
import time

CHROMIUM = "/usr/lib/chromium/chromium"
PATH = "/first-paint"

PAGE = """<!doctype html><h1>Ready</h1><script>
new PerformanceObserver((_, observer) => {
    observer.disconnect();
    navigator.sendBeacon("/painted");
}).observe({type: "paint", buffered: true});
</script>"""


def account():
    """Popen's options for the user to run as. Chromium refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextlib.contextmanager
def running(command, env, stdout=subprocess.DEVNULL):
    options = {"stdout": stdout, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(command, env=env, cwd="/", **options, **account()) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def desktop(site):
    """Runs one until the block ends. Gives the milliseconds from nothing to the first paint."""
    site.add(PATH, PAGE)
    site.reset()
    url = f"http://127.0.0.1:{site.servers[80].server_port}{PATH}"

    with contextlib.ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(dir="/dev/shm", ignore_cleanup_errors=True)
        home = stack.enter_context(scratch)
        os.chown(home, account().get("user", -1), -1)
        env = {"HOME": home, "TMPDIR": home, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

        # Its abstract socket belongs to our network namespace. One in /tmp would be the host's.
        server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "unix"]

        start = time.perf_counter()
        xvfb = stack.enter_context(running(server, env, subprocess.PIPE))
        env["DISPLAY"] = f":{int(xvfb.stdout.readline())}"
        stack.enter_context(running(["jwm"], env))
        stack.enter_context(running([CHROMIUM, "--no-first-run", url], env))
        site.next_post()
        yield (time.perf_counter() - start) * 1000


def time_start(site):
    """The milliseconds that one takes to its first paint. Nothing of it is left running."""
    with desktop(site) as took:
        return took
