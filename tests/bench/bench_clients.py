"""What the Python client adds to a step, and one process that drives many sessions at once."""

import asyncio
import contextlib
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from websockets.sync.client import connect

from deskbox import AsyncDeskbox, Deskbox, actions
from harness.client import pack_frame, unpack_frame
from light import LightClient
from measure import spread, time_call

ROUNDS = 300
SESSIONS = 30
STEPS = 10
FORM = "<input autofocus>"


def library_step(websocket, **params):
    websocket.send(pack_frame({"jsonrpc": "2.0", "id": 1, "method": "step", "params": params}))
    return unpack_frame(websocket.recv())[1]


def time_steps(manager, session):
    """These steps do not wait for the screen, whose timing would hide the client's."""
    raw = LightClient(session)
    move = [actions.mouse.move(5, 400)]
    url, headers = f"ws{session.url[4:]}/rpc", {"Authorization": f"Bearer {manager.token}"}
    with (
        connect(url, additional_headers=headers, max_size=None, proxy=None) as plain,
        Deskbox(manager.url, manager.token).session(session.id) as box,
        asyncio.Runner() as runner,
    ):
        async_box = runner.run(AsyncDeskbox(manager.url, manager.token).session(session.id))

        async def async_step():
            start = time.perf_counter()
            seen = await async_box.step(move, timeout_ms=0)
            return (time.perf_counter() - start) * 1000, seen.data

        clients = {
            "raw": lambda: time_call(lambda: raw.call("step", actions=move, timeout_ms=0)[1]),
            "plain": lambda: time_call(lambda: library_step(plain, actions=move, timeout_ms=0)),
            "sync": lambda: time_call(lambda: box.step(move, timeout_ms=0).data),
            "async": lambda: runner.run(async_step()),
        }
        times = {name: [] for name in clients}
        for _ in range(ROUNDS):
            for name in random.sample(list(clients), len(clients)):
                took, image = clients[name]()
                assert image[:4] == b"\x89PNG"
                times[name].append(took)
        return times, len(image)


def overhead(manager, site, urls):
    print("\n## A step through the Python client\n")
    print("| Page | PNG, KiB | Bare, ms: median / p99 | `websockets` adds | Sync | Async |")
    print("|---|---|---|---|---|---|")
    for name, url in urls.items():
        with manager.create(url=url, allow=[site.name]) as session:
            times, size = time_steps(manager, session)
        raw, *others = map(statistics.median, times.values())
        added = " | ".join(f"{median - raw:.2f}" for median in others)
        print(f"| {name} | {size >> 10} | {spread(times['raw'])} | {added} |")


def script(number):
    """Steps that type what no other session does, and the result that the last must have."""
    words = [f"{number}.{step} " for step in range(STEPS)]
    read = actions.browser.eval("document.activeElement.value")
    steps = [[actions.keyboard.type(word)] for word in words]
    return [*steps, [actions.keyboard.press("ctrl+a"), read]], {"value": "".join(words)}


def drive(number, box):
    steps, expected = script(number)
    assert [box.step(step) for step in steps][-1].results[-1] == expected


async def drive_all(desk, ids):
    async def drive_one(number, id):
        steps, expected = script(number)
        async with desk.session(id) as box:
            assert [await box.step(step) for step in steps][-1].results[-1] == expected

    await asyncio.gather(*(drive_one(SESSIONS + n, id) for n, id in enumerate(ids)))


def crowd(manager, site):
    print(f"\n## One Python process, {SESSIONS} desktops at once\n")
    print("| Client | Steps | Seconds | The client's CPU for each step, ms |\n|---|---|---|---|")
    desk, url = Deskbox(manager.url, manager.token), site.add("/clients-form", FORM)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(SESSIONS) as threads:
        boxes = [
            stack.enter_context(desk.create(url=url, allow=[site.name])) for _ in range(SESSIONS)
        ]
        async_desk = AsyncDeskbox(manager.url, manager.token)
        for name, work in {
            "Threads": lambda: list(threads.map(drive, range(SESSIONS), boxes)),
            "asyncio": lambda: asyncio.run(drive_all(async_desk, [box.id for box in boxes])),
        }.items():
            count, cpu_s = SESSIONS * (STEPS + 1), time.process_time()
            took, _ = time_call(work)
            each = (time.process_time() - cpu_s) * 1000 / count
            print(f"| {name} | {count} | {took / 1000:.1f} | {each:.2f} |")


def run(manager, site, urls):
    overhead(manager, site, urls)
    crowd(manager, site)
