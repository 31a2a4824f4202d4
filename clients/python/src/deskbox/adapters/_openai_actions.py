"""OpenAI's computer actions. Each is one action of a step, so that their indexes agree."""

from collections.abc import Callable

from deskbox.adapters._calls import Arguments, Mistake, field
from deskbox.adapters._keys import chord
from deskbox.adapters._screen import Action, Screen, action

BUTTONS = ("left", "right", "wheel", "middle", "back", "forward")
PIXELS_MAX = 100_000


def _batch(call: object) -> list[object]:
    if field(call, "status") not in (None, "completed"):
        raise Mistake("The call was cut off before it was complete.")
    batch, single = field(call, "actions"), field(call, "action")
    if single is None and isinstance(batch, list | tuple):
        return list(batch)
    if single is not None and batch in (None, []):
        return [single]
    raise Mistake('A call must have either "actions", a list, or one "action".')


def _modifiers(given: Arguments) -> str | None:
    return None if given.get("keys") in (None, []) else chord(given, "keys")


class Translator:
    def __init__(self, screen: Screen, wait_ms: int) -> None:
        self._screen = screen
        self._types: dict[str, Callable[[Arguments], Action]] = {
            "click": lambda given: self._click(given, 1),
            "double_click": lambda given: self._click(given, 2),
            "drag": self._drag,
            "keypress": self._keypress,
            "move": self._move,
            "screenshot": lambda _: action("wait", ms=0),
            "scroll": self._scroll,
            "type": lambda given: action("keyboard.type", text=given.text("text")),
            "wait": lambda _: action("wait", ms=wait_ms),
        }

    def translate(self, call: object) -> list[Action]:
        """All of a `computer_call`, or a Mistake that names the action at fault."""
        actions = []
        for index, item in enumerate(_batch(call)):
            try:
                given = Arguments(item)
                actions.append(self._types[given.choice("type", self._types)](given))
            except Mistake as mistake:
                raise Mistake(f"actions[{index}]: {mistake}") from None
        return actions

    def _point(self, given: Arguments) -> tuple[int, int]:
        x, y = (given.number(name, -PIXELS_MAX, PIXELS_MAX) for name in "xy")
        return self._screen.to_screen(x, y)

    def _click(self, given: Arguments, count: int) -> Action:
        x, y = self._point(given)
        button = given.choice("button", BUTTONS, "left").replace("wheel", "middle")
        return action(
            "mouse.click", x=x, y=y, button=button, count=count, modifiers=_modifiers(given)
        )

    def _move(self, given: Arguments) -> Action:
        x, y = self._point(given)
        return action("mouse.move", x=x, y=y, modifiers=_modifiers(given))

    def _drag(self, given: Arguments) -> Action:
        path = given.get("path")
        if not isinstance(path, list | tuple) or len(path) < 2:
            raise given.wrong("path", "two or more points")
        points = []
        for point in path:
            is_pair = isinstance(point, list | tuple) and len(point) == 2
            points.append(
                self._point(Arguments({"x": point[0], "y": point[1]} if is_pair else point))
            )
        return action("mouse.drag", path=points, modifiers=_modifiers(given))

    def _scroll(self, given: Arguments) -> Action:
        x, y = self._point(given)
        zoom = self._screen.size[0] / self._screen.shown[0]
        dx, dy = (
            int(given.number(name, -PIXELS_MAX, PIXELS_MAX, 0) * zoom)
            for name in ("scroll_x", "scroll_y")
        )
        return action(
            "mouse.scroll", x=x, y=y, dx=dx, dy=dy, unit="pixel", modifiers=_modifiers(given)
        )

    def _keypress(self, given: Arguments) -> Action:
        # OpenAI writes every name in capitals, so even a lone "A" does not ask for Shift.
        keys = chord(given, "keys")
        return action("keyboard.press", keys=keys.lower() if len(keys) == 1 else keys)
