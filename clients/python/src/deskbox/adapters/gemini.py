"""Gemini's computer use, for `generate_content` and for the Interactions API."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Generic, Literal, TypeVar, get_args

from deskbox._once import BlockingCaller, Caller, awaitable, blocking, finish
from deskbox.adapters._calls import field
from deskbox.adapters._gemini_actions import Translator
from deskbox.adapters._outcome import Outcome, attempt
from deskbox.adapters._safety import AsyncConfirm, NotConfirmed, SafetyCheck, require_confirmation
from deskbox.adapters._screen import Screen, Size, encoded

__all__ = ["AsyncGeminiAdapter", "GeminiAdapter", "NotConfirmed", "SafetyCheck"]

Api = Literal["generate_content", "interactions"]
Environment = Literal["browser", "desktop"]

# A page chooses its URL, which could otherwise fill the model's context.
URL_MAX = 2048

_Box = TypeVar("_Box")


def _items(output: Any) -> list[object]:
    """The parts or steps of a response, an interaction or a content."""
    if output is None or isinstance(output, list | tuple):
        return list(output or [])
    if candidates := field(output, "candidates"):
        return _items(field(candidates[0], "content"))
    return list(field(output, "steps") or field(output, "parts") or [output])


@dataclass(frozen=True)
class _Call:
    id: Any
    name: Any
    values: Any
    check: SafetyCheck | None


def _call(item: object) -> _Call | None:
    """What a part, a step or a bare FunctionCall asks for, if anything."""
    call = field(item, "function_call")
    if call is None and (call := field(item, "functionCall")) is None:
        kind = field(item, "type")
        if kind != "function_call" and (kind is not None or field(item, "name") is None):
            return None
        call = item
    values = field(call, "arguments" if field(call, "args") is None else "args")

    check = None
    if safety := field(values, "safety_decision"):
        decision = str(field(safety, "decision") or "")
        if decision not in ("regular", "allowed"):
            check = SafetyCheck(decision, field(safety, "explanation") or "", call)
    return _Call(field(call, "id"), field(call, "name"), values, check)


def _response(outcome: Outcome) -> dict[str, Any]:
    response: dict[str, Any] = {"url": (outcome.step["url"] or "about:blank")[:URL_MAX]}
    if outcome.error:
        response["error"] = outcome.error
    for result in outcome.step.get("results", []):
        if (field(result, "status") or 0) >= HTTPStatus.BAD_REQUEST:
            response["http_status"] = result["status"]
    if outcome.step["blocked"]:
        response["blocked_by_network_policy"] = outcome.step["blocked"]
    return response


def _part(call: _Call, outcome: Outcome) -> dict[str, Any]:
    response = _response(outcome) | ({"safety_acknowledgement": "true"} if call.check else {})
    picture = {"mime_type": f"image/{outcome.step['format']}", "data": outcome.step["data"]}
    reply = {"name": call.name, "response": response, "parts": [{"inline_data": picture}]}
    return {"function_response": reply | ({"id": call.id} if call.id else {})}


def _function_result(call: _Call, outcome: Outcome) -> dict[str, Any]:
    response = _response(outcome) | ({"safety_acknowledgement": True} if call.check else {})
    mime_type = f"image/{outcome.step['format']}"
    result = [
        {"type": "text", "text": json.dumps(response, ensure_ascii=False)},
        {"type": "image", "mime_type": mime_type, "data": encoded(outcome.step)},
    ]
    reply = {"type": "function_result", "name": call.name, "call_id": call.id, "result": result}
    return reply | ({"is_error": True} if outcome.error else {})


class _Adapter(Generic[_Box]):
    def __init__(
        self,
        box: _Box,
        *,
        api: Api = "generate_content",
        environment: Environment = "browser",
        confirm: AsyncConfirm | None = None,
        fit: Size = (1440, 900),
        shot: Mapping[str, Any] | None = None,
        search_url: str = "https://www.google.com/",
    ) -> None:
        """`api` decides the shape of `tools` and of the replies.

        `confirm` is asked about each safety decision, and approves it by returning True.
        Pictures are shrunk into `fit`, and `shot` has options of `screen.shot`. The action
        `search` opens `search_url`.
        """
        for name, value, choices in ("api", api, Api), ("environment", environment, Environment):
            if value not in get_args(choices):
                raise ValueError(f"{name} must be one of {', '.join(get_args(choices))}.")
        if min(fit) <= 0:
            raise ValueError("fit must be a positive width and height.")
        self._api = api
        self._environment = environment
        self._confirm = confirm
        self._screen = Screen(self._caller(box), fit, shot)
        self._translator = Translator(self._screen, search_url)

    def _caller(self, box: _Box) -> Caller:
        raise NotImplementedError

    @property
    def tools(self) -> list[Any]:
        """For the request's `tools`."""
        if self._api == "interactions":
            return [{"type": "computer_use", "environment": self._environment}]
        return [{"computer_use": {"environment": f"ENVIRONMENT_{self._environment.upper()}"}}]

    async def _handle(self, output: object) -> list[Any]:
        calls = [call for item in _items(output) if (call := _call(item))]
        checks = [call.check for call in calls if call.check]
        for check in checks:
            # Any other decision, such as "blocked", is not the caller's to overrule.
            if check.code != "require_confirmation":
                raise NotConfirmed(check)
        await require_confirmation(checks, self._confirm)

        reply = _function_result if self._api == "interactions" else _part
        replies = []
        outcome = None
        for call in calls:
            if outcome and outcome.error:
                step: dict[str, Any] = outcome.step | {"blocked": []}
                outcome = Outcome(step, "It did not run, because an earlier call failed.")
            else:
                outcome = await self._run(call)
            replies.append(reply(call, outcome))
        return replies

    async def _run(self, call: _Call) -> Outcome:
        translate = self._translator.translate
        return await attempt(self._screen, lambda: translate(call.name, call.values))


class GeminiAdapter(_Adapter[BlockingCaller]):
    """Gemini's computer use in a Box."""

    def _caller(self, box: BlockingCaller) -> Caller:
        return blocking(box)

    def handle(self, output: object) -> list[Any]:
        """Runs the calls in a response, an interaction or a list, and returns a reply to each."""
        return finish(self._handle(output))


class AsyncGeminiAdapter(_Adapter[Caller]):
    """Gemini's computer use in an AsyncBox."""

    def _caller(self, box: Caller) -> Caller:
        return awaitable(box)

    async def handle(self, output: object) -> list[Any]:
        """Runs the calls in a response, an interaction or a list, and returns a reply to each."""
        return await self._handle(output)
