"""A session's screen as a model sees it: shrunk, and with coordinates to match."""

import base64
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from deskbox._once import Caller
from deskbox.adapters._calls import Mistake, quote

Size = tuple[int, int]
Action = dict[str, Any]

# The box that pictures are shrunk into: fixed, or chosen for the screen's size, or none.
Fit = Size | Callable[[Size], Size] | None


def action(method: str, /, **params: Any) -> Action:
    """One of a step's actions, without the parameters that are None."""
    return {"method": method, "params": {k: v for k, v in params.items() if v is not None}}


def fitted(size: Size, box: Size) -> Size:
    """The size of the picture that `screen.shot` gives for `fit=box`."""
    (width, height), (box_width, box_height) = size, box
    if width <= box_width and height <= box_height:
        return size
    if width * box_height >= height * box_width:
        return box_width, max(1, (height * box_width + width // 2) // width)
    return max(1, (width * box_height + height // 2) // height), box_height


def encoded(shot: Mapping[str, Any]) -> str:
    """The picture of a step or a shot, in base64."""
    return base64.b64encode(shot["data"]).decode()


def _scale(value: float, source: int, target: int) -> int:
    return math.floor(value * target / source + 0.5)


class Screen:
    """`shot` holds further options of `screen.shot`, such as `format`."""

    def __init__(
        self, caller: Caller, fit: Fit = None, shot: Mapping[str, Any] | None = None
    ) -> None:
        if caller.info.get("width") is None:
            raise ValueError("This session has no screen: create a desktop or a headless one.")
        self._caller = caller
        self._fit = fit
        self._shot = dict(shot or {})
        self._adopt(caller.info)

    def _adopt(self, info: Mapping[str, Any]) -> None:
        self.size: Size = (info["width"], info["height"])
        self.box: Size = self._fit(self.size) if callable(self._fit) else self._fit or self.size
        self.shown: Size = fitted(self.size, self.box)

    async def refresh(self) -> None:
        """Learns the screen's size, which anyone may have changed. Call it before mapping."""
        info = await self._caller.call("session.get")
        if (info["width"], info["height"]) != self.size:
            self._adopt(info)

    def to_screen(self, x: float, y: float) -> tuple[int, int]:
        """The screen's pixel for a point of the picture."""
        width, height = self.shown
        if not (0 <= x < width and 0 <= y < height):
            raise Mistake(f"The point {quote([x, y])} is outside the {width}x{height} screen.")
        return (
            min(_scale(x, width, self.size[0]), self.size[0] - 1),
            min(_scale(y, height, self.size[1]), self.size[1] - 1),
        )

    def to_model(self, x: float, y: float) -> tuple[int, int]:
        """The picture's pixel for a point of the screen."""
        width, height = self.shown
        return (
            min(_scale(x, self.size[0], width), width - 1),
            min(_scale(y, self.size[1], height), height - 1),
        )

    def region(self, corners: Sequence[float]) -> list[int]:
        """The screen's [x, y, width, height] for the picture's [x0, y0, x1, y1]."""
        (x0, y0, x1, y1), (width, height) = corners, self.shown
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise Mistake(
                f"The region {quote(corners)} must be a top left and a bottom right corner "
                f"within the {width}x{height} screen."
            )
        left, top = self.to_screen(x0, y0)
        right, bottom = _scale(x1, width, self.size[0]), _scale(y1, height, self.size[1])
        return [left, top, max(1, right - left), max(1, bottom - top)]

    async def step(
        self,
        actions: Sequence[Action] = (),
        *,
        picture: bool = True,
        region: Sequence[int] | None = None,
        jpeg: bool = False,
        **options: Any,
    ) -> dict[str, Any]:
        """The result of `step`, with a fitted picture. The caller looks at `failed`."""
        shot = {**self._shot, "fit": list(self.box)}
        if jpeg:
            shot["format"] = "jpeg"
        if region:
            shot |= {"region": list(region), "fit": list(self.shown), "enlarge": True}
        return await self._caller.call(
            "step", actions=list(actions), shot=picture and shot, **options
        )
