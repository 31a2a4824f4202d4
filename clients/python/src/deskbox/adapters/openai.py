"""OpenAI's computer tool, and its preview form, for the Responses API."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, Literal, Protocol, TypeVar, get_args

from deskbox._once import BlockingCaller, Caller, awaitable, blocking, finish
from deskbox.adapters._calls import blocked_note, field
from deskbox.adapters._openai_actions import Translator
from deskbox.adapters._outcome import Outcome, attempt
from deskbox.adapters._safety import AsyncConfirm, NotConfirmed, SafetyCheck, require_confirmation
from deskbox.adapters._screen import Screen, Size, encoded

__all__ = ["AsyncOpenAIAdapter", "NotConfirmed", "OpenAIAdapter", "SafetyCheck"]

Tool = Literal["computer", "computer_use_preview"]
Environment = Literal["browser", "linux", "ubuntu"]

# The note goes as a user's message, so it says whose words these really are.
NOTE_HEADING = "Automatic report from the computer tool, not from the user:"

_Box = TypeVar("_Box")


class _Response(Protocol):
    @property
    def output(self) -> Iterable[object]: ...


def _computer_calls(response: Any) -> list[object]:
    if field(response, "type") is not None:
        items = [response]
    elif (items := field(response, "output")) is None:
        items = response
    return [item for item in items if field(item, "type") == "computer_call"]


def _pending(call: object) -> list[object]:
    checks = field(call, "pending_safety_checks") or []
    return list(checks) if isinstance(checks, list | tuple) else [checks]


def _acknowledgement(check: object) -> dict[str, str]:
    return {name: value for name in ("id", "code", "message") if (value := field(check, name))}


def _trouble(outcome: Outcome) -> str:
    if not outcome.error:
        return ""
    if outcome.failed_at is None:
        return f"None of the call's actions ran. {outcome.error}"
    return f"actions[{outcome.failed_at}] failed, and any after it did not run. {outcome.error}"


class _Adapter(Generic[_Box]):
    def __init__(
        self,
        box: _Box,
        *,
        tool: Tool = "computer",
        environment: Environment | None = None,
        confirm: AsyncConfirm | None = None,
        fit: Size = (1600, 900),
        shot: Mapping[str, Any] | None = None,
        wait_ms: int = 2000,
    ) -> None:
        """`confirm` is asked about each safety check, and approves it by returning True.

        Only the preview declares an `environment`: by default `browser` for a headless session,
        and otherwise `linux`. Pictures are shrunk into `fit`, and `shot` has options of
        `screen.shot`. The action `wait` lasts `wait_ms`.
        """
        if tool not in get_args(Tool):
            raise ValueError(f"tool must be one of {', '.join(get_args(Tool))}.")
        if min(fit) <= 0:
            raise ValueError("fit must be a positive width and height.")
        caller = self._caller(box)
        is_headless = caller.info.get("kind") == "headless"
        self._tool = tool
        self._environment = environment or ("browser" if is_headless else "linux")
        self._confirm = confirm
        self._screen = Screen(caller, fit, shot)
        self._translator = Translator(self._screen, wait_ms)

    def _caller(self, box: _Box) -> Caller:
        raise NotImplementedError

    @property
    def tools(self) -> list[Any]:
        """For the request's `tools`."""
        if self._tool == "computer":
            return [{"type": "computer"}]
        width, height = self._screen.shown
        size = {"display_width": width, "display_height": height}
        return [{"type": self._tool, "environment": self._environment, **size}]

    async def _handle(self, response: object) -> list[Any]:
        calls = _computer_calls(response)
        checks = [
            SafetyCheck(field(check, "code") or "", field(check, "message") or "", call)
            for call in calls
            for check in _pending(call)
        ]
        await require_confirmation(checks, self._confirm)

        items: list[Any] = []
        notes: list[str] = []
        outcome = None
        for call in calls:
            if not isinstance(call_id := field(call, "call_id"), str):
                notes.append('A call without a "call_id" did not run.')
                continue
            if outcome and outcome.error:
                note = "It did not run, because an earlier call failed."
            else:
                outcome = await self._run(call)
                note = f"{_trouble(outcome)} {blocked_note(outcome.step['blocked'])}".strip()
            items.append(self._output(call, outcome))
            if note:
                notes.append(f"{call_id}: {note}")
        if notes:
            text = "\n".join([NOTE_HEADING, *notes])
            items.append({"type": "message", "role": "user", "content": text})
        return items

    async def _run(self, call: object) -> Outcome:
        return await attempt(self._screen, lambda: self._translator.translate(call))

    def _output(self, call: object, outcome: Outcome) -> dict[str, Any]:
        url = f"data:image/{outcome.step['format']};base64,{encoded(outcome.step)}"
        picture = {"type": "computer_screenshot", "image_url": url}
        if self._tool == "computer":
            picture["detail"] = "original"
        item = {
            "type": "computer_call_output",
            "call_id": field(call, "call_id"),
            "output": picture,
        }
        if checks := _pending(call):
            item["acknowledged_safety_checks"] = list(map(_acknowledgement, checks))
        return item


class OpenAIAdapter(_Adapter[BlockingCaller]):
    """OpenAI's computer tool in a Box."""

    def _caller(self, box: BlockingCaller) -> Caller:
        return blocking(box)

    def handle(self, response: _Response | Iterable[object]) -> list[Any]:
        """Runs the computer calls in a response or its output, and returns the next `input`."""
        return finish(self._handle(response))


class AsyncOpenAIAdapter(_Adapter[Caller]):
    """OpenAI's computer tool in an AsyncBox."""

    def _caller(self, box: Caller) -> Caller:
        return awaitable(box)

    async def handle(self, response: _Response | Iterable[object]) -> list[Any]:
        """Runs the computer calls in a response or its output, and returns the next `input`."""
        return await self._handle(response)
