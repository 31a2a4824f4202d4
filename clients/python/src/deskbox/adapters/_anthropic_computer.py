"""Anthropic's computer tool and computer toolset, which have the same actions."""

import math
from typing import Any

from deskbox.adapters._anthropic_blocks import PICTURE_MAX, Block, image, text
from deskbox.adapters._calls import Arguments, Mistake, blocked_note, quote
from deskbox.adapters._screen import Action, Screen, Size, action, fitted

TOOLSET = "computer_toolset_20260801"

DURATION_MAX_S = 300
REPEAT_MAX = 100
NOTCHES_MAX = 1000

# A picture costs one token for each square of this many pixels a side.
PATCH = 28

CLICKS = {
    "left_click": ("left", 1),
    "right_click": ("right", 1),
    "middle_click": ("middle", 1),
    "double_click": ("left", 2),
    "triple_click": ("left", 3),
}
DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
ACTIONS = (
    *("screenshot", "cursor_position", "mouse_move", *CLICKS, "left_click_drag"),
    *("left_mouse_down", "left_mouse_up", "scroll", "type", "key", "hold_key", "wait", "zoom"),
)


def largest_box(screen: Size, high_resolution: bool, fit: Size | None) -> Size:
    """The largest box within `fit` that gives a picture within the model's limits."""
    edge, tokens = (2576, 4784) if high_resolution else (1568, 1568)
    while True:
        box = (min(edge, fit[0]), min(edge, fit[1])) if fit else (edge, edge)
        width, height = fitted(screen, box)
        if math.ceil(width / PATCH) * math.ceil(height / PATCH) <= tokens:
            return box
        edge -= 1


def _modifiers(arguments: Arguments) -> str | None:
    # Anthropic's documents call them "text", and its demo "key".
    return arguments.text("text" if arguments.has("text") else "key", "") or None


def _duration_ms(arguments: Arguments) -> int:
    return math.ceil(arguments.number("duration", 0, DURATION_MAX_S) * 1000)


class Computer:
    def __init__(self, screen: Screen, version: str, always_screenshot: bool | None) -> None:
        self._screen = screen
        self._version = version
        self._always_screenshot = (
            version != TOOLSET if always_screenshot is None else always_screenshot
        )
        self._actions = [a for a in ACTIONS if a != "zoom" or version != "computer_20250124"]

    @property
    def declaration(self) -> dict[str, Any]:
        if self._version == TOOLSET:
            return {"type": TOOLSET}
        width, height = self._screen.shown
        tool = {"type": self._version, "name": "computer"}
        zoom = {"enable_zoom": True} if "zoom" in self._actions else {}
        return {**tool, "display_width_px": width, "display_height_px": height, **zoom}

    async def run(self, name: str, values: object) -> list[Block]:
        arguments = Arguments(values)
        if self._version != TOOLSET:
            name = arguments.choice("action", self._actions)
        elif name not in self._actions:
            raise Mistake(f"There is no action {quote(name)}. Use one of {', '.join(ACTIONS)}.")

        await self._screen.refresh()
        match name:
            case "screenshot":
                return await self._show([])
            case "zoom":
                corners = arguments.numbers("region", "x0", "y0", "x1", "y1")
                return await self._show([], self._screen.region(corners))
            case "cursor_position":
                x, y = self._screen.to_model(*await self._pointer())
                return text(f"X={x},Y={y}")

        actions = [await self._translate(name, arguments)]
        if self._always_screenshot:
            return await self._show(actions)
        step = await self._step(actions, picture=False)
        return text("OK", blocked_note(step["blocked"]))

    async def _step(self, actions: list[Action], **options: Any) -> dict[str, Any]:
        step = await self._screen.step(actions, **options)
        if "failed" in step:
            raise Mistake(f"{step['failed']['message']} {blocked_note(step['blocked'])}".strip())
        return step

    async def _show(self, actions: list[Action], region: list[int] | None = None) -> list[Block]:
        step = shot = await self._step(actions, region=region)
        if len(shot["data"]) > PICTURE_MAX:
            shot = await self._step([], region=region, jpeg=True, timeout_ms=0)
        return [*text(blocked_note(step["blocked"])), image(shot)]

    async def _pointer(self) -> tuple[int, int]:
        step = await self._step([action("mouse.position")], picture=False, timeout_ms=0)
        return step["results"][0]["x"], step["results"][0]["y"]

    def _point(self, arguments: Arguments, name: str = "coordinate") -> tuple[int, int]:
        return self._screen.to_screen(*arguments.numbers(name, "x", "y"))

    def _mouse(self, method: str, arguments: Arguments, **params: Any) -> Action:
        x, y = self._point(arguments) if arguments.has("coordinate") else (None, None)
        return action(method, x=x, y=y, **params)

    async def _drag(self, arguments: Arguments) -> Action:
        has_start = arguments.has("start_coordinate")
        start = self._point(arguments, "start_coordinate") if has_start else await self._pointer()
        path = [start, self._point(arguments)]
        return action("mouse.drag", path=path, modifiers=_modifiers(arguments))

    def _scroll(self, arguments: Arguments) -> Action:
        right, down = DIRECTIONS[arguments.choice("scroll_direction", DIRECTIONS)]
        notches = arguments.integer("scroll_amount", 0, NOTCHES_MAX)
        turn = {"dx": right * notches, "dy": down * notches}
        return self._mouse("mouse.scroll", arguments, **turn, modifiers=_modifiers(arguments))

    async def _translate(self, name: str, arguments: Arguments) -> Action:
        match name:
            case "mouse_move":
                x, y = self._point(arguments)
                return action("mouse.move", x=x, y=y)
            case "left_click_drag":
                return await self._drag(arguments)
            case "left_mouse_down":
                return self._mouse("mouse.down", arguments)
            case "left_mouse_up":
                return self._mouse("mouse.up", arguments)
            case "scroll":
                return self._scroll(arguments)
            case "type":
                return action("keyboard.type", text=arguments.text("text"))
            case "key":
                keys, repeat = arguments.text("text"), arguments.integer("repeat", 1, REPEAT_MAX, 1)
                return action("keyboard.press", keys=keys, repeat=repeat)
            case "hold_key":
                keys = arguments.text("text")
                return action("keyboard.press", keys=keys, hold_ms=_duration_ms(arguments))
            case "wait":
                return action("wait", ms=_duration_ms(arguments))
        button, count = CLICKS[name]
        modifiers = _modifiers(arguments)
        return self._mouse(
            "mouse.click", arguments, button=button, count=count, modifiers=modifiers
        )
