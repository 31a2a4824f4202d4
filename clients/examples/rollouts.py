"""Runs episodes of one task side by side, each in a new browser, and scores them.

Needs a running manager, and `pip install ./clients/python`. The argument is how many to run.
"""

import asyncio
import random
import sys
from pathlib import Path
from urllib.parse import quote

from deskbox import AsyncDeskbox, types
from deskbox.actions import keyboard

AT_ONCE = 4
STEPS = 3
FORM = "data:text/html," + quote(Path(__file__).with_name("form.html").read_bytes())


async def policy(screenshot: bytes, step: int, chance: random.Random) -> list[types.Action]:
    """Ask your model here. This stand-in does not look, and sometimes mistypes the address."""
    email = chance.choice(["ada@example.com", "ada.example.com"])
    return [keyboard.type(["Ada Lovelace\t", email, "\n"][step])]


async def rollout(deskbox: AsyncDeskbox, seats: asyncio.Semaphore, seed: int) -> int:
    chance = random.Random(seed)
    async with seats, deskbox.create(kind="headless", url=FORM) as box:
        seen = await box.step([])
        for step in range(STEPS):
            seen = await box.step(await policy(seen["data"], step, chance))
        seen.save(f"rollout-{seed}.png")
        return int("Thank you" in (await box.browser.text()).text)


async def main(count: int) -> None:
    deskbox, seats = AsyncDeskbox(), asyncio.Semaphore(AT_ONCE)
    rewards = await asyncio.gather(*(rollout(deskbox, seats, seed) for seed in range(count)))
    print("Rewards:", *rewards)


asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 8))
