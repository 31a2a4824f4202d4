"""From a drawn pixel to a VNC viewer, beside x11vnc on the same screen."""

import json
import time
from collections import Counter
from pathlib import Path

import vnc_probe
from harness import host
from harness.vnc import Viewer
from harness.waiting import eventually
from measure import heading, row

TURNS = 2
DRAWINGS = 80

# For a viewer to get its first frame, and for x11vnc's slower pace with a new client to end.
CALM_S = 2

PORT = 5900
X11VNC = f"x11vnc -wait 1 -defer 1 -nonap -localhost -rfbport {PORT} -nopw -forever -quiet"
OURS, THEIRS = ("deskbox-display", "deskbox-manager"), ("x11vnc",)


def cpu_ms(manager):
    used = Counter()
    for pid in {manager.process.pid} | host.descendants(manager.process.pid):
        if (name := host.name_of(pid)) in (*OURS, *THEIRS, "Xvfb"):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                used[name] += int((thread / "schedstat").read_text().split()[0]) / 1e6
    return used


def start_probe(box, *arguments):
    argv = ["python3", "-c", Path(vnc_probe.__file__).read_text(), *map(str, arguments)]
    return box.client.send("exec.run", argv=argv)


def times_from(box, request):
    done = box.client.wait(request)
    assert done["exit_code"] == 0, done
    return json.loads(done["stdout"])


def delays_ms(drawn, seen):
    return [(end - start) * 1000 for start, end in zip(drawn, seen, strict=True)]


def time_ours(box):
    with Viewer(f"{box.url}/vnc", box.ticket("view")) as viewer:
        viewer.update()
        time.sleep(CALM_S)
        before = cpu_ms(box.manager)
        drawing = start_probe(box, "draw", DRAWINGS)
        seen = vnc_probe.watch(viewer.send, viewer.read, viewer.image.size, DRAWINGS)
        used = cpu_ms(box.manager) - before
    return delays_ms(times_from(box, drawing), seen), used


def time_theirs(box):
    server = box.call("exec.start", argv=X11VNC.split())["process"]
    eventually(lambda: PORT in box.call("port.list")["ports"])

    watching = start_probe(box, "watch", DRAWINGS, PORT)
    time.sleep(CALM_S)
    before = cpu_ms(box.manager)
    drawn = times_from(box, start_probe(box, "draw", DRAWINGS))
    seen = times_from(box, watching)
    used = cpu_ms(box.manager) - before
    box.call("exec.signal", process=server, signal=15)
    box.call("exec.wait", process=server)
    return delays_ms(drawn, seen), used


def run(manager, site, urls):
    ours, theirs, our_cpu, their_cpu = [], [], Counter(), Counter()
    with manager.create(url=urls["text"], allow=[site.name]) as box:
        for _ in range(TURNS):
            for measure, times, cpu in (time_ours, ours, our_cpu), (time_theirs, theirs, their_cpu):
                delays, used = measure(box)
                times += delays
                cpu += used

    mine, peer = sum(our_cpu[name] for name in OURS), their_cpu["x11vnc"]
    heading("From a drawn pixel to a VNC viewer")
    row(
        "A 24-pixel box, 20 times a second",
        ours,
        "x11vnc",
        theirs,
        f"CPU {mine:.0f} ms against {peer:.0f} ms, or {mine / peer:.2f}; "
        f"the X server's {our_cpu['Xvfb']:.0f} ms against {their_cpu['Xvfb']:.0f} ms",
    )
