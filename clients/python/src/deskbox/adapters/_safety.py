"""A vendor's safety checks, which only the caller may acknowledge."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SafetyCheck:
    """The vendor's `code` and `message`, about a `call` of the model's that has not run."""

    code: str
    message: str
    call: Any


Confirm = Callable[[SafetyCheck], bool]
AsyncConfirm = Callable[[SafetyCheck], bool | Awaitable[bool]]


class NotConfirmed(Exception):
    """A safety check was not confirmed, so none of the turn's calls has run.

    It is no error result, since the vendors refuse a reply that lacks the acknowledgement.
    """

    def __init__(self, check: SafetyCheck) -> None:
        super().__init__(check)
        self.check = check

    def __str__(self) -> str:
        return (
            f"Nothing was run, since `confirm` has not approved the safety check "
            f'"{self.check.code}". {self.check.message}'
        ).rstrip()


async def require_confirmation(checks: Iterable[SafetyCheck], confirm: AsyncConfirm | None) -> None:
    """Raises NotConfirmed unless `confirm` gives exactly True for each: "no" is truthy too."""
    for check in checks:
        answer = confirm(check) if confirm else False
        if inspect.isawaitable(answer):
            answer = await answer
        if answer is not True:
            raise NotConfirmed(check)
