"""Running a call for a vendor whose every reply needs a picture, even that to a mistake."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from deskbox.adapters._calls import explain
from deskbox.adapters._screen import Action, Screen

# A step's result with one grey pixel, for when the session is paused.
NO_PICTURE: dict[str, Any] = {
    "format": "png",
    "data": base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
    ),
    "blocked": [],
    "url": None,
}


@dataclass(frozen=True)
class Outcome:
    """The step that has the picture, and the `error` if there was one.

    `failed_at` is the index of the action that failed. It is None if none had started.
    """

    step: dict[str, Any]
    error: str = ""
    failed_at: int | None = None


async def attempt(screen: Screen, plan: Callable[[], Sequence[Action]]) -> Outcome:
    """Runs the actions that `plan` makes once the screen's size is known."""
    try:
        await screen.refresh()
        step = await screen.step(plan())
    except Exception as error:
        return await _refused(screen, explain(error))
    if failed := step.get("failed"):
        return Outcome(step, failed["message"], failed["index"])
    return Outcome(step)


async def _refused(screen: Screen, reason: str) -> Outcome:
    try:
        return Outcome(await screen.step(timeout_ms=0), reason)
    except Exception as error:
        explain(error)
        return Outcome(NO_PICTURE, f"{reason} No screenshot could be taken.")
