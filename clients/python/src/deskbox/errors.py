"""One exception for each kind of error. The last three are the client's own."""

from collections.abc import Mapping
from typing import Any


class DeskboxError(Exception):
    """The base of them all, and what a kind that this client does not know is raised as."""

    kind = "unknown"

    def __init__(self, message: str, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.data = dict(data or {})
        self.kind = self.data.get("kind", self.kind)


class InvalidRequest(DeskboxError):
    """The message is not a JSON-RPC request."""

    kind = "invalid_request"


class UnknownMethod(DeskboxError):
    """The manager has no such method."""

    kind = "unknown_method"


class InvalidParams(DeskboxError):
    """A parameter is unknown, missing, of the wrong type or out of range."""

    kind = "invalid_params"


class Internal(DeskboxError):
    """Something failed that should not. The manager's log has more."""

    kind = "internal"


class Forbidden(DeskboxError):
    """The token or ticket is wrong, or does not allow this."""

    kind = "forbidden"


class NotFound(DeskboxError):
    """There is no such session, process or tab."""

    kind = "not_found"


class SessionEnded(DeskboxError):
    """The session has ended."""

    kind = "session_ended"

    @property
    def reason(self) -> str | None:
        """Such as `destroyed`, `expired` or `crashed`."""
        return self.data.get("reason")


class Capacity(DeskboxError):
    """The manager has no room for this now."""

    kind = "capacity"


class TooLarge(DeskboxError):
    """A message, a value or an answer is past its limit."""

    kind = "too_large"


class Timeout(DeskboxError):
    """One of the session's processes, a page or a person did not answer."""

    kind = "timeout"


class Unsupported(DeskboxError):
    """This kind of session, or this machine, cannot do it."""

    kind = "unsupported"


class Paused(DeskboxError):
    """The session is paused."""

    kind = "paused"


class HumanInControl(DeskboxError):
    """A person has taken control of the screen."""

    kind = "human_in_control"


class StaleRef(DeskboxError):
    """The element is gone. Read the page again."""

    kind = "stale_ref"


class SetupFailed(DeskboxError):
    """The `setup` script failed."""

    kind = "setup_failed"


class FileNotFound(DeskboxError):
    """There is no such file."""

    kind = "file_not_found"


class PermissionDenied(DeskboxError):
    """The session's user may not do that to the file."""

    kind = "permission_denied"


class IsDirectory(DeskboxError):
    """The path is that of a directory."""

    kind = "is_directory"


class InvalidPath(DeskboxError):
    """The path cannot be used."""

    kind = "invalid_path"


class NoSpace(DeskboxError):
    """The session's disk is full."""

    kind = "no_space"


class DialogOpen(DeskboxError):
    """A dialog stops the page. Answer it with `browser.dialog`."""

    kind = "dialog_open"


class PageCrashed(DeskboxError):
    """The tab's page has crashed."""

    kind = "page_crashed"


class LoadFailed(DeskboxError):
    """The page could not be loaded."""

    kind = "load_failed"


class NoManager(DeskboxError):
    """No manager was found or reached, so the call was not sent."""

    kind = "no_manager"


class ConnectionLost(DeskboxError):
    """The connection broke during a call, which may or may not have run."""

    kind = "connection_lost"


class Incompatible(DeskboxError):
    """What answers does not speak this client's version of the API."""

    kind = "incompatible"


_CLASSES = {error.kind: error for error in DeskboxError.__subclasses__()}


def of_kind(kind: str, message: str) -> DeskboxError:
    """The exception for a kind, such as that of a step's `failed`."""
    return from_json({"message": message, "data": {"kind": kind}})


def from_json(error: Mapping[str, Any]) -> DeskboxError:
    """The exception for the `error` of a JSON-RPC answer."""
    data = error.get("data") or {}
    return _CLASSES.get(data.get("kind", ""), DeskboxError)(error["message"], data)
