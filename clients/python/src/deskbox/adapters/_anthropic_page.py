"""The members of Anthropic's browser toolset that work on the page in front."""

import json
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from deskbox._once import Caller
from deskbox.adapters._anthropic_blocks import PICTURE_MAX, Block, image, text
from deskbox.adapters._anthropic_state import Json, State, cut, line, literal
from deskbox.adapters._calls import Arguments, Mistake, blocked_note, field, is_number
from deskbox.adapters._screen import Screen, action

TEXT_MAX = 50_000
DURATION_MAX_S = 30
REPEAT_MAX = 100
NOTCHES_MAX = 10
DEPTH_MAX = 1000

_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_ANSWERS = {"return": True, "enter": True, "escape": False, "esc": False}
_POINT = '{"type":"coordinate","x":X,"y":Y}'
_REF = '{"type":"ref","ref":"ref_N"}'

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?![0-9]+([/?#]|$))", re.IGNORECASE)
_COMMAND = re.compile(r"\b(cmd|command)\b", re.IGNORECASE)
_CUT_NOTE = re.compile(r"\[Cut here: [^\n]*\](\n\[[^\n]*\])?\n?\Z")

# Text, or the blocks of a picture.
Answer = str | list[Block]
Member = Callable[[Arguments], Awaitable[Answer]]


def _address(given: str) -> str:
    """The `url` for browser.navigate. The session's files and chrome: pages are out of reach."""
    url = given.strip()
    if url.lower() in ("back", "forward", "reload", "about:blank"):
        return url.lower()
    if url.lower().startswith(("http://", "https://")):
        return url
    if _SCHEME.match(url) or not url or url.startswith("/"):
        raise Mistake('"url" must be an http or https URL, or back, forward or reload.')
    return f"//{url}"  # So that it can only be read as a host.


def _keys(chords: str) -> str:
    """A model cannot see that this is Linux, and by cmd it means the key for shortcuts."""
    return _COMMAND.sub("ctrl", chords)


def _is_ref(args: Arguments) -> bool:
    """Which of its two forms `target` has."""
    kind = field(args.get("target"), "type")
    if kind not in ("ref", "coordinate"):
        raise args.wrong("target", f"{_POINT} or {_REF}")
    return bool(kind == "ref")


def _ref(args: Arguments) -> str:
    if field(args.get("target"), "type") != "ref":
        raise args.wrong("target", _REF)
    return Arguments(args.get("target")).text("ref")


def _console_line(entry: Json) -> str:
    place = f":{entry['line']}" if "line" in entry else ""
    source = f" ({entry['url']}{place})" if entry.get("url") else ""
    return f"[{entry['level']}] {entry['text']}{source}"


def _network_line(entry: Json) -> str:
    outcome = f"{entry['status']} {entry.get('mime_type', '')}"
    if entry["status"] is None:
        outcome = f"failed: {entry.get('error', '')}"
    return f"{entry['method']} {entry['url']} {outcome} {entry.get('duration_ms', 0)} ms"


def _newest(lines: list[str], is_cut: bool) -> str:
    """As many of a log's last lines as fit."""
    kept: list[str] = []
    room = TEXT_MAX
    for each in map(line, reversed(lines)):
        room -= len(each) + 1
        if room < 0:
            break
        kept.append(each)
    if is_cut or room < 0:
        kept.append("[Older entries are left out.]")
    return "\n".join(reversed(kept)) or "Nothing since the last read."


class Page:
    """`members` has each by name. `approve` raises unless the call under way may run."""

    def __init__(
        self,
        caller: Caller,
        screen: Screen,
        state: State,
        approve: Callable[[str, Json], Awaitable[None]],
    ) -> None:
        self._caller = caller
        self._screen = screen
        self._state = state
        self._approve = approve
        self._read_up_to: dict[tuple[str, str], int] = {}
        self.members: dict[str, Member] = {
            "navigate": self._navigate,
            "screenshot": self._screenshot,
            "zoom": self._zoom,
            "left_click": partial(self._click, "left", 1),
            "right_click": partial(self._click, "right", 1),
            "middle_click": partial(self._click, "middle", 1),
            "double_click": partial(self._click, "left", 2),
            "triple_click": partial(self._click, "left", 3),
            "hover": self._hover,
            "mouse_move": partial(self._mouse, "mouse.move", "Moved the pointer."),
            "left_mouse_down": partial(self._mouse, "mouse.down", "The button is down."),
            "left_mouse_up": partial(self._mouse, "mouse.up", "The button is up."),
            "left_click_drag": self._drag,
            "scroll": self._scroll,
            "scroll_to": self._scroll_to,
            "type": self._type,
            "key": self._key,
            "hold_key": self._hold_key,
            "wait": self._wait,
            "read_page": self._read_page,
            "find": self._find,
            "get_page_text": self._get_page_text,
            "form_input": self._form_input,
            "file_upload": self._file_upload,
            "javascript_exec": self._javascript_exec,
            "read_console": self._read_console,
            "read_network": self._read_network,
        }

    async def run(self, name: str, args: Arguments) -> Answer:
        dialog = self._state.dialog
        if not dialog or name in ("navigate", "screenshot", "zoom", "wait"):
            return await self.members[name](args)

        # Input that was meant for the page must not answer a question that the model has not seen.
        if not self._state.is_dialog_news:
            if name == "left_click" and not _is_ref(args):
                return await self.members[name](args)
            if name == "key" and (key := args.text("text").strip().lower()) in _ANSWERS:
                await self._act("browser.dialog", accept=_ANSWERS[key])
                return "Accepted the dialog." if _ANSWERS[key] else "Cancelled the dialog."
            if name == "type" and dialog["type"] == "prompt":
                await self._act(
                    "browser.dialog", accept=True, text=args.text("text").removesuffix("\n")
                )
                return "Answered the prompt."
        raise Mistake(f"{name} did not run.")

    async def _act(self, method: str, /, **params: Any) -> Any:
        """Runs one action, and waits for the page to settle."""
        if method.startswith("browser."):
            params["tab"] = self._state.front
        step = await self._screen.step([action(method, **params)], picture=False)
        self._state.note(blocked_note(step["blocked"]))
        if "failed" in step:
            raise Mistake(step["failed"]["message"])
        return step["results"][0]

    async def _ask(self, method: str, /, **params: Any) -> Json:
        return await self._caller.call(method, tab=self._state.front, **params)

    async def _point(self, args: Arguments, name: str = "target") -> dict[str, int]:
        kind, x, y = (field(args.get(name), part) for part in ("type", "x", "y"))
        if kind != "coordinate" or not is_number(x) or not is_number(y):
            raise args.wrong(name, _POINT)
        await self._screen.refresh()
        return dict(zip("xy", self._screen.to_screen(x, y), strict=True))

    async def _navigate(self, args: Arguments) -> Answer:
        page = await self._act("browser.navigate", url=_address(args.text("url")))
        if page.get("download"):
            return "That is a download, so the tab keeps its page."
        if field(page.get("dialog"), "type") == "beforeunload":
            return "The page asks before it is left."
        status = f" (HTTP {page['status']})" if page["status"] else ""
        return f"{'Loaded' if page['loaded'] else 'Still loading'} {line(page['url'])}{status}."

    async def picture(self, corners: list[float] | None = None) -> list[Block]:
        await self._screen.refresh()
        region = self._screen.region(corners) if corners else None
        shot = await self._screen.step(region=region, timeout_ms=0)
        if len(shot["data"]) > PICTURE_MAX:
            shot = await self._screen.step(region=region, jpeg=True, timeout_ms=0)
        # Anthropic shows the model the tabs only after a text.
        caption = f"{'Part of the' if region else 'The'} viewport of {self._state.front}."
        return [image(shot), *text(caption)]

    async def _screenshot(self, args: Arguments) -> Answer:
        return await self.picture()

    async def _zoom(self, args: Arguments) -> Answer:
        return await self.picture(args.numbers("region", "x0", "y0", "x1", "y1"))

    async def _click(self, button: str, count: int, args: Arguments) -> Answer:
        modifiers = _keys(args.text("modifiers", "")) or None
        how = {"button": button, "count": count, "modifiers": modifiers}
        if _is_ref(args):
            await self._act("browser.click", ref=_ref(args), **how)
        else:
            await self._act("mouse.click", **await self._point(args), **how)
        return "Clicked."

    async def _hover(self, args: Arguments) -> Answer:
        if _is_ref(args):
            await self._act("browser.hover", ref=_ref(args))
        else:
            await self._act("mouse.move", **await self._point(args))
        return "Moved the pointer."

    async def _mouse(self, method: str, answer: str, args: Arguments) -> Answer:
        await self._act(method, **await self._point(args))
        return answer

    async def _drag(self, args: Arguments) -> Answer:
        ends = [await self._point(args, "from"), await self._point(args)]
        await self._act("mouse.drag", path=[[end["x"], end["y"]] for end in ends])
        return "Dragged."

    async def _scroll(self, args: Arguments) -> Answer:
        dx, dy = _DIRECTIONS[args.choice("scroll_direction", _DIRECTIONS)]
        notches = args.integer("scroll_amount", 1, NOTCHES_MAX, 3)
        await self._act("mouse.scroll", **await self._point(args), dx=dx * notches, dy=dy * notches)
        return "Scrolled."

    async def _scroll_to(self, args: Arguments) -> Answer:
        await self._act("browser.scroll_to", ref=_ref(args))
        return "Scrolled."

    async def _type(self, args: Arguments) -> Answer:
        await self._act("keyboard.type", text=args.text("text"))
        return "Typed."

    async def _key(self, args: Arguments) -> Answer:
        repeat = args.integer("repeat", 1, REPEAT_MAX, 1)
        await self._act("keyboard.press", keys=_keys(args.text("text")), repeat=repeat)
        return "Pressed."

    async def _hold_key(self, args: Arguments) -> Answer:
        hold_ms = round(args.number("duration", 0, DURATION_MAX_S) * 1000)
        await self._act("keyboard.press", keys=_keys(args.text("text")), hold_ms=hold_ms)
        return "Held and released."

    async def _wait(self, args: Arguments) -> Answer:
        await self._act("wait", ms=round(args.number("duration", 0, DURATION_MAX_S) * 1000))
        return "Waited."

    async def _read(self, method: str, advice: str, /, **params: Any) -> Answer:
        """The toolset has no `offset`, so a text that is cut gets other advice."""
        page = await self._ask(method, max_chars=TEXT_MAX, **params)
        words: str = page["text"]
        return _CUT_NOTE.sub(f"[Cut here: {advice}.]", words) if page["truncated"] else words

    async def _read_page(self, args: Arguments) -> Answer:
        params: Json = {"depth": args.integer("depth", 1, DEPTH_MAX, 15)}
        if args.has("filter"):
            params["filter"] = args.choice("filter", ("interactive", "all"))
        if ref := args.text("ref", ""):
            params["ref"] = ref
        return await self._read("browser.read", "read a ref, or a smaller depth", **params)

    async def _get_page_text(self, args: Arguments) -> Answer:
        return await self._read("browser.text", "use find, scroll_to and read_page")

    async def _find(self, args: Arguments) -> Answer:
        found = await self._ask("browser.find", query=args.text("query"))
        lines = [
            f"{each['role']} {literal(each['name'])} [{each['ref']}]"
            + ("" if each["visible"] else " (out of view)")
            for each in found["matches"]
        ]
        if found["truncated"]:
            lines.append("[There may be more.]")
        return "\n".join(lines) or "Nothing matches: try the words on the element, or read_page."

    async def _form_input(self, args: Arguments) -> Answer:
        ref, value = _ref(args), args.get("value")
        if not isinstance(value, bool) and not is_number(value):
            value = args.text("value")
        filled = await self._act("browser.fill", ref=ref, value=value)
        return f"It now holds {literal(filled['value'])}." if "value" in filled else "Set."

    async def _file_upload(self, args: Arguments) -> Answer:
        ref, paths = _ref(args), args.get("paths")
        if args.get("document_ids"):
            raise Mistake(
                'No documents are staged: give "paths" on the machine that runs Chromium.'
            )
        if not isinstance(paths, list) or not paths or not all(isinstance(p, str) for p in paths):
            raise args.wrong("paths", "a list of absolute paths")
        await self._approve("file_upload", {"paths": list(paths)})
        await self._act("browser.upload", ref=ref, paths=paths)
        return "Uploaded."

    async def _javascript_exec(self, args: Arguments) -> Answer:
        script = args.text("text")
        await self._approve("javascript_exec", {"text": script})
        value = (await self._act("browser.eval", expression=script))["value"]
        if not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return cut(value, TEXT_MAX)

    async def _read_log(self, method: str) -> Json:
        key = method, self._state.front
        log = await self._ask(method, after=self._read_up_to.get(key, 0))
        if log["entries"]:
            self._read_up_to[key] = log["entries"][-1]["seq"]
        return log

    async def _read_console(self, args: Arguments) -> Answer:
        log = await self._read_log("browser.console")
        return _newest([_console_line(entry) for entry in log["entries"]], log["truncated"])

    async def _read_network(self, args: Arguments) -> Answer:
        log = await self._read_log("browser.network")
        lines = [_network_line(entry) for entry in log["entries"]]
        lines += [f"{entry['method']} {entry['url']} pending" for entry in log["pending"]]
        return _newest(lines, log["truncated"])
