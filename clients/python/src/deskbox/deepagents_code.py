# mypy: disable-error-code="import-not-found, misc"
# deepagents-code pins a deepagents of its own, so it is not where the type checker runs.
"""The provider that `dcode --sandbox deskbox` finds through this package's entry point."""

import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from deepagents_code.integrations.sandbox_provider import (
    SandboxNotFoundError,
    SandboxProvider,
    SandboxProviderMetadata,
)

from deskbox import Box, Deskbox, errors

if TYPE_CHECKING:
    from deskbox.deepagents import DeskboxSandbox

__all__ = ["DeskboxProvider"]

# dcode has no tools for a screen, and a conversation may well outlast the manager's usual hour.
DEFAULTS: dict[str, Any] = {"kind": "shell", "ttl_s": 24 * 60 * 60}

# deepagents-code 0.1.57 deletes its sandbox in an atexit handler, of a process that it ends with
# SIGTERM, and not at all if the setup script fails. So a child waits for this process to end.
SWEEPER = """
import sys
sys.stdin.read()
from deskbox import Deskbox
Deskbox().session(sys.argv[1]).destroy()
"""

_sweepers: dict[str, subprocess.Popen[bytes]] = {}


class DeskboxProvider(SandboxProvider):
    """Finds the manager as `Deskbox()` does. What it creates ends when this process does."""

    @property
    def metadata(self) -> SandboxProviderMetadata:
        return SandboxProviderMetadata(name="deskbox", working_dir="/home/agent")

    def get_or_create(
        self, *, sandbox_id: str | None = None, timeout: float | None = None, **params: Any
    ) -> "DeskboxSandbox":
        """`timeout` is DeskboxSandbox's. `params` are session.create's, if there is no id."""
        # dcode loads this module to check its flags, and deepagents takes seconds to import.
        from deskbox.deepagents import DEFAULT_TIMEOUT_S, DeskboxSandbox

        box = _create(params) if sandbox_id is None else _join(sandbox_id)
        return DeskboxSandbox(box, timeout=DEFAULT_TIMEOUT_S if timeout is None else timeout)

    def delete(self, *, sandbox_id: str, **_: Any) -> None:
        """It is no error if the session has ended already."""
        with contextlib.suppress(SandboxNotFoundError):
            _join(sandbox_id).destroy()
        if sweeper := _sweepers.pop(sandbox_id, None):
            with sweeper:
                sweeper.kill()


def _create(params: dict[str, Any]) -> Box:
    box = Deskbox().create(**DEFAULTS | params)
    try:
        # dcode calls this on a loop where LangGraph refuses the os.read that Popen makes.
        with ThreadPoolExecutor() as thread:
            _sweepers[box.id] = thread.submit(_start_sweeper, box.id).result()
    except BaseException:
        box.destroy()
        raise
    return box


def _start_sweeper(sandbox_id: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", SWEEPER, sandbox_id],  # -P: import nothing from the project.
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # dcode signals the whole process group.
    )


def _join(sandbox_id: str) -> Box:
    try:
        return Deskbox().session(sandbox_id)
    except (errors.NotFound, errors.SessionEnded) as error:
        raise SandboxNotFoundError(error.message) from error
