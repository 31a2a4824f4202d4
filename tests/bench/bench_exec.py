"""The round trip of a command, and what a flood of commands costs another session."""

import base64
import hashlib
import multiprocessing
import os
import statistics
import time

from harness.client import unpack_frame
from light import LightClient
from measure import heading, row, time_call

TURNS = 10
ROUNDS = 50
COMMANDS = 100
FLOODS = 3
SHOT_PAUSE_S = 0.005

# As in a session. bash loads the locale, and without SHELL it looks up the user.
ENVIRONMENT = {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "HOME": "/", "PATH": "/usr/bin"}


def bash_true():
    """The cheapest way that Python has to run a program."""
    os.waitpid(os.posix_spawn("/bin/bash", ["bash", "-c", "true"], ENVIRONMENT), 0)


def round_trips(box):
    client = LightClient(box)
    for name, params in ("exec.run of `true`", {}), ("The same in a named shell", {"shell": "a"}):

        def call(params=params):
            assert client.call("exec.run", command="true", **params)[0]["exit_code"] == 0

        ours, peer = [], []
        for _ in range(TURNS):
            ours += [time_call(call)[0] for _ in range(ROUNDS)]
            peer += [time_call(bash_true)[0] for _ in range(ROUNDS)]
        share = statistics.median(ours) / statistics.median(peer)
        row(name, ours, "local `bash -c true`", peer, f"{share:.2f} of the peer's time")


def flood(box, digests, quiet):
    """In a process of its own. It checks the answers once the screenshots have stopped."""
    sender = box.manager.connect(f"/v1/sessions/{box.id}/rpc")
    frames = []
    for _ in range(FLOODS):
        for i in range(COMMANDS):
            sender.send("exec.run", command=f"cat {i}", encoding="base64")
        frames += [sender.socket.recv() for _ in range(COMMANDS)]
    quiet.set()
    for frame in frames:
        answer = unpack_frame(frame)[0]
        output = base64.b64decode(answer["result"]["stdout"])
        assert hashlib.md5(output).hexdigest() == digests[(answer["id"] - 1) % COMMANDS]


def time_shots(client, is_enough):
    times = []
    while not is_enough(times):
        times.append(time_call(lambda: client.call("screen.shot"))[0])
        time.sleep(SHOT_PAUSE_S)
    return times


def neighbours(box, desktop):
    script = f"for i in $(seq 0 {COMMANDS - 1}); do head -c 1M /dev/urandom | tee $i | md5sum; done"
    digests = box.output(script).split()[::2]
    client = LightClient(desktop)
    alone = time_shots(client, lambda times: len(times) == 300)

    quiet = multiprocessing.Event()
    flooder = multiprocessing.Process(target=flood, args=(box, digests, quiet))
    flooder.start()
    took, beside = time_call(
        lambda: time_shots(client, lambda _: quiet.is_set() or not flooder.is_alive())
    )
    flooder.join()
    assert flooder.exitcode == 0

    share = statistics.median(beside) / statistics.median(alone)
    note = f"{share:.2f} of its time alone; all exact, in {took / FLOODS / 1000:.1f} s"
    row(f"Screenshot beside {COMMANDS} commands of 1 MiB", beside, "The same alone", alone, note)


def run(manager, site, urls):
    heading("Commands")
    with manager.create(kind="shell") as box:
        round_trips(box)
        with manager.create(url=next(iter(urls.values())), allow=[site.name]) as desktop:
            neighbours(box, desktop)
