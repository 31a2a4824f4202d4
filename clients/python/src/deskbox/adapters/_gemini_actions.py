"""Gemini's two sets of actions. Their one shared name with arguments takes both spellings."""

from collections.abc import Callable
from functools import partial

from deskbox.adapters._calls import Arguments, Mistake, quote
from deskbox.adapters._keys import chord
from deskbox.adapters._screen import Action, Screen, action

GRID = 1000
SCROLL_MAX = 10_000
WAIT_MAX_S = 300
DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}

Plan = Callable[[Arguments], list[Action]]


def _fixed(*actions: Action) -> Plan:
    return lambda _: list(actions)


def _wait(given: Arguments) -> list[Action]:
    return [action("wait", ms=round(given.number("seconds", 0, WAIT_MAX_S, 1) * 1000))]


def _press(name: str, given: Arguments) -> list[Action]:
    return [action("keyboard.press", keys=chord(given, name))]


def _key(method: str, given: Arguments) -> list[Action]:
    return [action(method, key=chord(given, "key"))]


def _typing(given: Arguments, by_default: bool) -> list[Action]:
    actions = [action("keyboard.type", text=given.text("text"))]
    if given.flag("clear_before_typing", by_default):
        actions.insert(0, action("keyboard.press", keys="ctrl+a BackSpace"))
    if given.flag("press_enter", by_default):
        actions.append(action("keyboard.press", keys="Return"))
    return actions


class Translator:
    def __init__(self, screen: Screen, search_url: str) -> None:
        self._screen = screen
        click = partial(self._mouse, "mouse.click")
        move = partial(self._mouse, "mouse.move")
        self._plans: dict[str, Plan] = {
            # In both sets.
            "drag_and_drop": self._drag,
            "navigate": lambda given: [action("browser.navigate", url=given.text("url"))],
            "go_back": _fixed(action("browser.navigate", back=True)),
            "go_forward": _fixed(action("browser.navigate", forward=True)),
            # From Gemini 3.5 Flash on.
            "click": click,
            "double_click": partial(click, count=2),
            "triple_click": partial(click, count=3),
            "middle_click": partial(click, button="middle"),
            "right_click": partial(click, button="right"),
            "mouse_down": partial(self._mouse, "mouse.down"),
            "mouse_up": partial(self._mouse, "mouse.up"),
            "move": move,
            "type": self._type,
            "scroll": self._scroll,
            "press_key": partial(_press, "key"),
            "key_down": partial(_key, "keyboard.down"),
            "key_up": partial(_key, "keyboard.up"),
            "hotkey": partial(_press, "keys"),
            "wait": _wait,
            "take_screenshot": _fixed(),
            # Before it.
            "open_web_browser": _fixed(),
            "search": _fixed(action("browser.navigate", url=search_url)),
            "click_at": click,
            "hover_at": move,
            "type_text_at": lambda given: click(given) + _typing(given, by_default=True),
            "key_combination": partial(_press, "keys"),
            "scroll_document": self._scroll_document,
            "scroll_at": self._scroll_on_grid,
            "wait_5_seconds": _fixed(action("wait", ms=5000)),
        }

    def translate(self, name: object, values: object) -> list[Action]:
        if not isinstance(name, str) or name not in self._plans:
            raise Mistake(f"There is no action {quote(name)}; use one of {', '.join(self._plans)}.")
        return self._plans[name](Arguments({} if values is None else values))

    def _point(self, given: Arguments, prefix: str = "") -> list[int]:
        """The grid ends at 999, but 1000 plainly means the edge."""
        return [
            min(int(given.number(prefix + axis, 0, GRID) * side / GRID), side - 1)
            for axis, side in zip("xy", self._screen.size, strict=True)
        ]

    def _mouse(self, method: str, given: Arguments, **params: object) -> list[Action]:
        x, y = self._point(given)
        return [action(method, x=x, y=y, **params)]

    def _drag(self, given: Arguments) -> list[Action]:
        start = self._point(given, "" if given.has("x") else "start_")
        end = self._point(given, "destination_" if given.has("destination_x") else "end_")
        return [action("mouse.drag", path=[start, end])]

    def _type(self, given: Arguments) -> list[Action]:
        focus = self._mouse("mouse.click", given) if given.has("x") or given.has("y") else []
        return focus + _typing(given, by_default=False)

    def _scroll(self, given: Arguments) -> list[Action]:
        if given.has("magnitude") and not given.has("magnitude_in_pixels"):
            return self._scroll_on_grid(given)
        pixels = given.number("magnitude_in_pixels", 0, SCROLL_MAX, 300)
        return self._wheel(given, pixels / self._screen.shown[0], pixels / self._screen.shown[1])

    def _scroll_on_grid(self, given: Arguments) -> list[Action]:
        share = given.number("magnitude", 0, SCROLL_MAX, 800) / GRID
        return self._wheel(given, share, share)

    def _wheel(self, given: Arguments, widths: float, heights: float) -> list[Action]:
        right, down = DIRECTIONS[given.choice("direction", DIRECTIONS)]
        width, height = self._screen.size
        dx, dy = round(right * widths * width), round(down * heights * height)
        return self._mouse("mouse.scroll", given, dx=dx, dy=dy, unit="pixel")

    def _scroll_document(self, given: Arguments) -> list[Action]:
        """Not by the wheel, which would move whatever happens to be under the pointer."""
        right, down = DIRECTIONS[given.choice("direction", DIRECTIONS)]
        if down:
            return [action("keyboard.press", keys="PageDown" if down > 0 else "PageUp")]
        return [action("browser.eval", expression=f"scrollBy({right} * innerWidth / 2, 0)")]
