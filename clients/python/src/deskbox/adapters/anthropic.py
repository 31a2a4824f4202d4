"""Claude's computer, bash and text editor tools, run in a session."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, Literal, Protocol, TypeVar, get_args

from deskbox._once import BlockingCaller, Caller, awaitable, blocking, finish
from deskbox.adapters._anthropic_bash import Bash
from deskbox.adapters._anthropic_blocks import Block, text
from deskbox.adapters._anthropic_browser import Browser, BrowserCheck, Confirm
from deskbox.adapters._anthropic_computer import Computer, largest_box
from deskbox.adapters._anthropic_editor import Editor
from deskbox.adapters._calls import Mistake, explain, field, quote
from deskbox.adapters._screen import Screen, Size

__all__ = ["AnthropicAdapter", "AsyncAnthropicAdapter", "BrowserCheck"]

ComputerVersion = Literal["computer_20250124", "computer_20251124", "computer_toolset_20260801"]
BashVersion = Literal["bash_20241022", "bash_20250124"]
EditorVersion = Literal[
    "text_editor_20241022", "text_editor_20250124", "text_editor_20250429", "text_editor_20250728"
]

_BETAS = {
    "bash_20241022": "computer-use-2024-10-22",
    "text_editor_20241022": "computer-use-2024-10-22",
    "computer_20250124": "computer-use-2025-01-24",
    "computer_20251124": "computer-use-2025-11-24",
}

# The API prescribes these words.
_NOT_EXECUTED = {
    "computer": "Not executed: an earlier computer action in this turn failed.",
    "browser": "Not executed: an earlier action in this turn failed.",
}

_Box = TypeVar("_Box")


class _Tool(Protocol):
    """A tool, or a toolset: that has no `name` in its declaration."""

    @property
    def declaration(self) -> dict[str, Any]: ...

    async def run(self, name: str, values: Any, /) -> list[Block]: ...


class _Message(Protocol):
    @property
    def content(self) -> Iterable[object]: ...


class _Block(Protocol):
    @property
    def type(self) -> str: ...


_Output = _Message | _Block | Iterable[object]


def _address(tool: _Tool) -> tuple[str, str]:
    """The field of a `tool_use` block that selects the tool, and its value."""
    declaration = tool.declaration
    if "name" in declaration:
        return "name", declaration["name"]
    return "toolset_name", declaration["type"].partition("_")[0]


def _blocks(given: Any) -> Any:
    """Of a message, of a list, or the one that is given."""
    if field(given, "type") not in (None, "message"):
        return [given]
    return given if field(given, "content") is None else field(given, "content")


def _check_version(option: str, version: str | None, versions: object) -> None:
    if version is not None and version not in get_args(versions):
        raise ValueError(f"{option} must be one of {', '.join(get_args(versions))}, or None.")


class _Adapter(Generic[_Box]):
    def __init__(
        self,
        box: _Box,
        *,
        computer: ComputerVersion | None = "computer_toolset_20260801",
        bash: BashVersion | None = "bash_20250124",
        editor: EditorVersion | None = "text_editor_20250728",
        browser: bool | Mapping[str, bool] = False,
        confirm: Confirm | None = None,
        fit: Size | None = None,
        high_resolution: bool = False,
        always_screenshot: bool | None = None,
        shot: dict[str, Any] | None = None,
        timeout_s: float = 120,
        max_characters: int = 30_000,
    ) -> None:
        """Offers each tool in that version, or not at all for None.

        `browser` offers the browser toolset: True, or the members to turn on and off. `confirm`
        allows each of its scripts and uploads by returning True.

        Pictures are shrunk into `fit` and the model's limits, which `high_resolution` raises to
        those of Claude 4.7 and later. `shot` has options of `screen.shot`. `always_screenshot`
        answers each action with a picture; by default the toolset does not, and the tools do.
        `timeout_s` bounds a command, and `max_characters` its output and the view of a file.
        """
        _check_version("computer", computer, ComputerVersion)
        _check_version("bash", bash, BashVersion)
        _check_version("editor", editor, EditorVersion)
        if min(timeout_s, max_characters, *(fit or ())) <= 0:
            raise ValueError("fit, timeout_s and max_characters must be above 0.")

        caller = self._caller(box)
        self._tools: list[_Tool] = []

        def screen() -> Screen:
            return Screen(caller, lambda size: largest_box(size, high_resolution, fit), shot)

        if computer:
            self._tools.append(Computer(screen(), computer, always_screenshot))
        if browser or isinstance(browser, Mapping):
            members = browser if isinstance(browser, Mapping) else {}
            self._tools.append(Browser(caller, screen(), members, confirm, bool(always_screenshot)))
        if bash:
            self._tools.append(Bash(caller, bash, timeout_s, max_characters))
        if editor:
            self._tools.append(Editor(caller, editor, max_characters))

    def _caller(self, box: _Box) -> Caller:
        raise NotImplementedError

    @property
    def tools(self) -> list[Any]:
        """The request's `tools`. Read it for each request, since it follows the screen's size."""
        return [dict(tool.declaration) for tool in self._tools]

    @property
    def betas(self) -> list[str]:
        """The request's `betas`. The default tools need none."""
        return sorted({_BETAS[tool["type"]] for tool in self.tools if tool["type"] in _BETAS})

    async def _handle(self, message: _Output) -> list[Any]:
        results = []
        halted: list[str] = []
        for call in _blocks(message):
            if field(call, "type") != "tool_use":
                continue
            result = {"type": "tool_result", "tool_use_id": field(call, "id")}
            if toolset := field(call, "toolset_name"):
                result["toolset_name"] = toolset
            try:
                if toolset in halted:
                    raise Mistake(_NOT_EXECUTED[toolset])
                result["content"] = await self._run(call)
            except Exception as error:
                result |= {"content": text(explain(error)), "is_error": True}
                halted += [name for name in _NOT_EXECUTED if name == toolset]
            results.append(result)
        return results

    async def _run(self, call: object) -> list[Block]:
        key = "toolset_name" if field(call, "toolset_name") else "name"
        for tool in self._tools:
            if _address(tool) == (key, field(call, key)):
                return await tool.run(field(call, "name"), field(call, "input"))
        known = ", ".join(
            name if kind == "name" else f"the {name} toolset"
            for kind, name in map(_address, self._tools)
        )
        kind = "tool" if key == "name" else "toolset"
        raise Mistake(f"There is no {kind} {quote(field(call, key))}. Use one of: {known}.")


class AnthropicAdapter(_Adapter[BlockingCaller]):
    """Claude's tools in a Box."""

    def _caller(self, box: BlockingCaller) -> Caller:
        return blocking(box)

    def handle(self, message: _Output) -> list[Any]:
        """Runs the calls in a message, its content or a block. Each gets a `tool_result`."""
        return finish(self._handle(message))


class AsyncAnthropicAdapter(_Adapter[Caller]):
    """Claude's tools in an AsyncBox."""

    def _caller(self, box: Caller) -> Caller:
        return awaitable(box)

    async def handle(self, message: _Output) -> list[Any]:
        """Runs the calls in a message, its content or a block. Each gets a `tool_result`."""
        return await self._handle(message)
