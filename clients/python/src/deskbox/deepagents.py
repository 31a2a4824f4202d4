"""A session as a sandbox backend of LangChain's deepagents."""

import asyncio
import contextlib
import functools
import inspect
import io
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from typing import Any, TypeVar, cast

from deepagents.backends.protocol import (
    DeleteResult,
    EditResult,
    ExecuteResponse,
    FileDownloadResponse,
    FileUploadResponse,
    GlobResult,
    GrepResult,
    LsResult,
    ReadResult,
    WriteResult,
)
from deepagents.backends.sandbox import BaseSandbox

from deskbox import AsyncBox, Box, _portal, errors
from deskbox._transfer import Transfer

__all__ = ["DeskboxSandbox"]

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])

DEFAULT_TIMEOUT_S = 30 * 60
TIMEOUT_MAX_S = 24 * 60 * 60

# Linux's limit on one argument. A longer command reaches bash on its standard input.
ARGUMENT_MAX = 131_071
EVALUATE_STDIN = 'eval "$(cat)"'

PIECE_SIZE = 32 << 20  # Of a file, in one message.
DOWNLOAD_MAX = 1 << 30  # It is returned in memory, and the session chooses its size.
NEW_FILE_MODE = 0o644

# Where deepagents keeps what does not fit in the model's context. It takes / to be writable.
ARTIFACT_DIRECTORIES = ("/large_tool_results", "/conversation_history", "/blobs")

# deepagents has the same names for these.
FILE_ERRORS = (errors.FileNotFound, errors.PermissionDenied, errors.IsDirectory, errors.InvalidPath)

# No model can mend these, so they end the agent's run.
FATAL_ERRORS = (
    errors.SessionEnded,
    errors.NotFound,
    errors.Forbidden,
    errors.NoManager,
    errors.ConnectionLost,
    errors.Incompatible,
)


def _unicode_only(result: Callable[..., object]) -> Callable[[Method], Method]:
    """Has a file tool answer a lone surrogate, which JSON lets a model send, with an error."""

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)

        def refusal(*args: Any, **kwargs: Any) -> object:
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                try:
                    if isinstance(value, str):
                        value.encode()
                except UnicodeEncodeError as error:
                    return result(
                        error=f"{name} is not valid Unicode: it has the lone surrogate "
                        f"{value[error.start]!a} at index {error.start}. Send whole characters."
                    )
            return None

        def blocking(*args: Any, **kwargs: Any) -> object:
            return refusal(*args, **kwargs) or method(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> object:
            return refusal(*args, **kwargs) or await method(*args, **kwargs)

        wrapper = awaited if inspect.iscoroutinefunction(method) else blocking
        return cast(Method, functools.wraps(method)(wrapper))

    return decorate


class DeskboxSandbox(BaseSandbox):
    """Runs an agent's commands and file tools in `box`, which stays the caller's to destroy.

    `timeout` is the seconds that a command gets when its call names none, and 0 means a day.
    """

    def __init__(self, box: Box | AsyncBox, *, timeout: float = DEFAULT_TIMEOUT_S) -> None:
        self.box = box
        self._timeout = timeout
        self._inner = box._inner if isinstance(box, Box) else box
        self._loop = None if isinstance(box, Box) else asyncio.get_running_loop()
        self._thread = threading.current_thread()

    @property
    def id(self) -> str:
        return self.box.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return self._block(_execute(self._inner, command, self._seconds(timeout)))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return await self._await(_execute(self._inner, command, self._seconds(timeout)))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._block(_upload(self._inner, path, data)) for path, data in files]

    async def aupload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [await self._await(_upload(self._inner, path, data)) for path, data in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._block(_download(self._inner, path)) for path in paths]

    async def adownload_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [await self._await(_download(self._inner, path)) for path in paths]

    # The base class first makes the parents with a script, which fails for the artifacts.
    @_unicode_only(WriteResult)
    def write(self, file_path: str, content: str) -> WriteResult:
        return _as_write_result(*self.upload_files([(file_path, content.encode())]))

    @_unicode_only(WriteResult)
    async def awrite(self, file_path: str, content: str) -> WriteResult:
        return _as_write_result(*await self.aupload_files([(file_path, content.encode())]))

    ls = _unicode_only(LsResult)(BaseSandbox.ls)
    als = _unicode_only(LsResult)(BaseSandbox.als)
    read = _unicode_only(ReadResult)(BaseSandbox.read)
    aread = _unicode_only(ReadResult)(BaseSandbox.aread)
    edit = _unicode_only(EditResult)(BaseSandbox.edit)
    aedit = _unicode_only(EditResult)(BaseSandbox.aedit)
    delete = _unicode_only(DeleteResult)(BaseSandbox.delete)
    adelete = _unicode_only(DeleteResult)(BaseSandbox.adelete)
    grep = _unicode_only(GrepResult)(BaseSandbox.grep)
    agrep = _unicode_only(GrepResult)(BaseSandbox.agrep)
    glob = _unicode_only(GlobResult)(BaseSandbox.glob)
    aglob = _unicode_only(GlobResult)(BaseSandbox.aglob)

    def _seconds(self, timeout: int | None) -> float:
        return min((self._timeout if timeout is None else timeout) or TIMEOUT_MAX_S, TIMEOUT_MAX_S)

    def _block(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            return _portal.run(work)
        # deepagents' adelete, for one, calls the synchronous methods on a thread.
        if self._loop.is_running() and threading.current_thread() is not self._thread:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        work.close()
        raise RuntimeError(
            "This sandbox has an AsyncBox, so await it, as with agent.ainvoke(); "
            "one with a Box works both ways."
        )

    async def _await(self, work: Coroutine[Any, Any, T]) -> T:
        return await (_portal.relay(work) if self._loop is None else work)


async def _execute(box: AsyncBox, command: str, timeout_s: float) -> ExecuteResponse:
    fits = len(command.encode(errors="replace")) <= ARGUMENT_MAX
    source = {"command": command} if fits else {"command": EVALUATE_STDIN, "stdin": command}
    try:
        result = await box.call("exec.run", merge=True, timeout_s=timeout_s, **source)
    except FATAL_ERRORS:
        raise
    except errors.DeskboxError as error:
        return ExecuteResponse(f"[deskbox: {error.message}]", exit_code=1)

    output = result["stdout"]
    # Only on failure: the file tools parse the output of scripts that succeed.
    if result["exit_code"] != 0:
        output += "".join(f"\n[deskbox: {cause}]" for cause in _causes(result, timeout_s))
    return ExecuteResponse(output, result["exit_code"], result["truncated"])


def _causes(result: Mapping[str, Any], timeout_s: float) -> Iterator[str]:
    if result["timed_out"]:
        yield f"The command timed out after {timeout_s:g} s, and was killed."
    if result["out_of_memory"]:
        yield "The session ran out of memory, and a process was killed."
    if result["blocked"]:
        yield f"The session's network policy blocked {', '.join(result['blocked'])}."


async def _upload(box: AsyncBox, path: str, data: bytes) -> FileUploadResponse:
    try:
        try:
            await _write(box, path, data)
        except errors.PermissionDenied:
            if not await _make_artifact_directory(box, path):
                raise
            await _write(box, path, data)
    except FATAL_ERRORS:
        raise
    except errors.DeskboxError as error:
        return FileUploadResponse(path, _describe(error))
    return FileUploadResponse(path)


async def _make_artifact_directory(box: AsyncBox, path: str) -> bool:
    """Makes the one that `path` is in, for `agent`. A session with no root lets `agent` do so."""
    for directory in ARTIFACT_DIRECTORIES:
        if path.startswith(f"{directory}/"):
            with contextlib.suppress(errors.Unsupported):
                argv = ["install", "-d", "-o", "agent", "-g", "agent", directory]
                return not (await box.call("exec.run", argv=argv, user="root"))["exit_code"]
    return False


async def _download(box: AsyncBox, path: str) -> FileDownloadResponse:
    try:
        return FileDownloadResponse(path, await _read(box, path))
    except FATAL_ERRORS:
        raise
    except errors.DeskboxError as error:
        return FileDownloadResponse(path, error=_describe(error))


async def _write(box: AsyncBox, path: str, data: bytes) -> None:
    if len(data) <= PIECE_SIZE:
        await box.file.write(path, data)
        return
    mode = NEW_FILE_MODE
    with contextlib.suppress(errors.FileNotFound):
        mode = (await box.file.stat(path, follow=True)).mode
    await Transfer(box._dialer, box._route, path.encode()).put(io.BytesIO(data), len(data), mode)


async def _read(box: AsyncBox, path: str) -> bytes:
    pieces = []
    for offset in range(0, DOWNLOAD_MAX + 1, PIECE_SIZE):
        piece = await box.file.read(path, offset=offset, length=PIECE_SIZE)
        if piece.size > DOWNLOAD_MAX:
            break
        pieces.append(piece.data)
        if len(piece.data) < PIECE_SIZE:
            return b"".join(pieces)
    raise errors.TooLarge(f"It has more than {DOWNLOAD_MAX >> 30} GiB; use the box's download().")


def _describe(error: errors.DeskboxError) -> str:
    return error.kind if isinstance(error, FILE_ERRORS) else f"{error.kind}: {error.message}"


def _as_write_result(response: FileUploadResponse) -> WriteResult:
    if response.error:
        return WriteResult(error=f"Failed to write file '{response.path}': {response.error}")
    return WriteResult(path=response.path)
