"""The results of methods, and their nested parameters."""

# `make docs` writes this file from the manager's method table.
# ruff: noqa: E501, I001
# fmt: off

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from deskbox._result import Contents, Picture, Result


class _Secret(TypedDict):
    name: str
    """The variable that holds its placeholder."""
    value: str
    """It is never shown again."""
    host: str
    """One exact name, with `:PORT` if that is not 443."""


class Secret(_Secret, total=False):
    header: str
    """The only header that gets it. Default: `'Authorization'`."""


class SessionInfoLimits(Result):
    memory_mb: float | None
    """MiB."""
    disk_mb: float | None
    """MiB."""
    cpus: float | None
    """CPUs."""
    pids: int | None
    """Processes and threads."""


class SessionInfoRecording(Result):
    state: str
    """`recording` or `stopped`."""
    reason: str | None
    """Why it has stopped: `size_limit`, `no_space` or `error`."""
    limit_mb: int
    """Its `record_mb`."""


class SessionInfo(Result):
    id: str
    """The session's id."""
    kind: str
    """As it was created."""
    state: str
    """`running` or `paused`."""
    warm: bool
    """Whether it came from the pool."""
    image: str | None
    """Null on the host's `/usr`."""
    snapshot: str | None
    """What it started from, or null."""
    shares: list[str]
    """The names of its shared folders."""
    warning: str | None
    """Only if its snapshot's base has changed."""
    width: int | None
    """Null with no screen."""
    height: int | None
    """Null with no screen."""
    expires_at: float | None
    """Seconds since the epoch."""
    idle_s: float | None
    """Null with no such limit."""
    limits: SessionInfoLimits | None
    """A limit that is not enforced is null."""
    usage: SessionInfoLimits | None
    """What it uses now."""
    recording: SessionInfoRecording | None
    """Null without `record`."""
    labels: dict[str, str]
    """As it was created."""
    secrets: dict[str, str]
    """From each secret's name to its placeholder."""
    watch_url: str | None
    """The watch page with a `view` ticket. For the token only."""
    control_url: str | None
    """The same with a `control` ticket. A pass gets it too."""
    cdp_url: str | None
    """The browser's CDP WebSocket with an `agent` ticket. For the token only."""

    _nested = {"limits": SessionInfoLimits, "usage": SessionInfoLimits, "recording": SessionInfoRecording}


class SessionListResult(Result):
    sessions: list[SessionInfo]
    """Each as from `session.get`."""
    node: str | None
    """In a fleet, the one node whose sessions these are."""

    _nested = {"sessions": SessionInfo}


class SessionTicketResult(Result):
    ticket: str
    """Use it in place of the token."""


class SessionExtendResult(Result):
    expires_at: float
    """Seconds since the epoch."""


class SessionOptions(TypedDict, total=False):
    kind: Literal["desktop", "headless", "shell"]
    """The screen of a `headless` session is exactly the page. A `shell` has no screen and no browser. Default: `'desktop'`."""
    width: int
    """Of the screen, in pixels. Default: `1280`."""
    height: int
    """Of the screen, in pixels. Default: `800`."""
    url: str
    """What the browser opens. Without it, a blank page."""
    image: str
    """An image, or `/usr` for the host's. Default the manager's."""
    snapshot: str
    """A snapshot to start from. It brings its own image."""
    shares: Sequence[str]
    """Names of the manager's shared folders, each at `/mnt/NAME`."""
    allow: Sequence[str]
    """Egress rules. With none there is no network."""
    deny: Sequence[str]
    """Egress rules that win over `allow`."""
    ask: bool
    """Once it is ready, hold a connection that no rule matches for `egress.answer`. Default: `False`."""
    upstream_proxy: str
    """An HTTP proxy in place of the manager's. Never shown again."""
    secrets: Sequence[Secret]
    """Credentials that the session uses, and never sees."""
    locale: str
    """A language and a region, for the browser and for commands. Default: `'en-US'`."""
    timezone: str
    """An IANA name, such as `Europe/Berlin`, for both too. Default: `'UTC'`."""
    setup: str
    """A script that runs before `url` is opened."""
    setup_timeout_s: float
    """How long `setup` may take. Default: `1800`."""
    record: bool
    """Whether to record its screen and events. Default: `False`."""
    record_mb: int
    """MiB at which the recording stops. Default: `256`."""
    env: Mapping[str, str]
    """Variables for commands. The browser does not get them."""
    labels: Mapping[str, str]
    """Your own notes, which `session.list` can select by."""
    ttl_s: float
    """Seconds until the session is destroyed. Default: `3600`."""
    idle_s: float
    """Seconds without use after which it is too."""
    memory_mb: int
    """Memory in MiB, with the files that are kept there. A browser needs 256. Default: `4096`."""
    disk_mb: int
    """MiB for files, by default half the memory. Above two thirds they are on disk."""
    cpus: float
    """How many CPUs' worth of time it may use. Default: `2`."""
    pids: int
    """Processes and threads. A browser needs 256. Default: `2048`."""
    gpu: bool
    """Whether it gets the host's GPUs. Default: `False`."""


class PoolsPool(Result):
    like: Any
    """What its sessions are warmed with."""
    size: int
    """How many it is to have."""
    ready: int
    """How many can be claimed now."""
    warming: int
    """How many are starting."""
    error: str | None
    """Why it is short: the last failure, or a lack of room."""
    failures: int
    """With `error`, how many sessions have failed lately."""
    retry_at: float | None
    """After a failure, when it tries again."""


class Pools(Result):
    pools: list[PoolsPool]
    """Every pool."""

    _nested = {"pools": PoolsPool}


class ImageListResultImage(Result):
    name: str
    """As `session.create` takes it."""
    error: str | None
    """Why it cannot be read. Then it has only `name` besides."""
    created: float | None
    """Seconds since the epoch."""
    size: int | None
    """Of its files, in bytes."""
    digest: str | None
    """Names its content."""


class ImageListResult(Result):
    images: list[ImageListResultImage]
    """In the order of their names."""

    _nested = {"images": ImageListResultImage}


class SnapshotListResultSnapshot(Result):
    name: str
    """As `session.create` takes it."""
    error: str | None
    """Why it cannot be read. Then it has only `name` besides."""
    created: float | None
    """Seconds since the epoch."""
    size: int | None
    """Of the files that it saved, in bytes."""
    image: str | None
    """What it was taken on, or null for the host's `/usr`."""
    depth: int | None
    """1, and one more for each snapshot beneath it."""
    warning: str | None
    """Only if its base has changed."""


class SnapshotListResult(Result):
    snapshots: list[SnapshotListResultSnapshot]
    """In the order of their names."""

    _nested = {"snapshots": SnapshotListResultSnapshot}


class SnapshotCreateResult(Result):
    name: str
    """As `session.create` takes it."""
    size: int
    """Of the files that it saved, in bytes."""
    warning: str | None
    """Only if the browser's latest state may be missing."""


class Screenshot(Picture):
    data: bytes
    """The image."""
    format: Literal["png", "jpeg"]
    """The image's format."""
    width: int
    """Of the image, in pixels."""
    height: int
    """Of the image, in pixels."""


class MouseMoveResult(Result):
    x: int
    """Pixels from the left."""
    y: int
    """Pixels from the top."""


class ClipboardGetResult(Result):
    text: str
    """Empty if the clipboard holds no text."""


class WindowListResultWindow(Result):
    id: int
    """For `window.focus` and `window.close`."""
    title: str
    """Its first 512 bytes."""
    rect: list[int]
    """`[x, y, w, h]`, with its title bar and border."""
    focused: bool
    """Whether keys go to it."""


class WindowListResult(Result):
    windows: list[WindowListResultWindow]
    """The topmost first."""

    _nested = {"windows": WindowListResultWindow}


class _Action(TypedDict):
    method: str
    """A method of mouse, keyboard, clipboard, window or browser, or `wait`."""


class Action(_Action, total=False):
    params: Mapping[str, Any]
    """Its parameters. `wait` takes `ms`."""


class ShotOptions(TypedDict, total=False):
    format: Literal["png", "jpeg"]
    """PNG is exact. JPEG is smaller for photographs. Default: `'png'`."""
    quality: int
    """Of a JPEG. Default: `80`."""
    region: Sequence[int]
    """The part to show, as `[x, y, width, height]`. Without it, all."""
    fit: Sequence[int]
    """`[width, height]` to shrink the image into, keeping its aspect."""
    cursor: bool
    """Whether to draw the pointer. Default: `False`."""
    compact: bool
    """Whether to take longer over a smaller file. Default: `False`."""
    enlarge: bool
    """Whether to enlarge `region` to `fit`, up to the screen's size. Default: `False`."""


class StepResultFailed(Result):
    index: int
    """Of the action, from 0."""
    kind: str
    """As in an error."""
    message: str
    """As in an error."""


class StepResult(Picture):
    results: list[Any]
    """Of each action that succeeded."""
    failed: StepResultFailed | None
    """Only if an action failed. Those after it did not run."""
    settled: bool
    """False if the time ran out."""
    changed: list[list[int]]
    """Rectangles around what changed, in screen pixels."""
    blocked: list[str]
    """The hosts that were denied meanwhile."""
    url: str | None
    """Of the tab in front."""
    title: str | None
    """Of the tab in front."""
    data: bytes | None
    """The image, unless `shot` is false."""
    format: str | None
    """The image's format."""
    width: int | None
    """Of the image, in pixels."""
    height: int | None
    """Of the image, in pixels."""

    _nested = {"failed": StepResultFailed}


class ScreenWaitResult(Result):
    reached: bool
    """False if the time ran out."""


class Dialog(Result):
    type: str
    """`alert`, `confirm`, `prompt` or `beforeunload`."""
    message: str
    """The page's words."""
    default_text: str | None
    """What a prompt offers."""


class BrowserNavigateResult(Result):
    tab: str
    """The tab's id, which is never used again."""
    url: str
    """Its address."""
    title: str
    """As the tab shows it."""
    status: int | None
    """Of HTTP, if there is one."""
    loaded: bool
    """False if it goes on loading, or a dialog stops it."""
    dialog: Dialog | None
    """Only if one is open."""
    download: bool | None
    """Only if it was one. The tab then keeps its page."""
    blocked: list[str]
    """The hosts that were denied meanwhile."""

    _nested = {"dialog": Dialog}


class Tab(Result):
    tab: str
    """The tab's id, which is never used again."""
    url: str
    """Its address."""
    title: str
    """As the tab shows it."""
    active: bool
    """Whether calls without `tab` go to it."""
    dialog: Dialog | None
    """Only if one is open."""

    _nested = {"dialog": Dialog}


class BrowserTabsResult(Result):
    tabs: list[Tab]
    """Of all windows, the oldest first."""

    _nested = {"tabs": Tab}


class BrowserOpenResult(Result):
    tab: str
    """The tab's id, which is never used again."""
    url: str
    """Its address."""
    title: str
    """As the tab shows it."""
    status: int | None
    """Of HTTP, if there is one."""
    loaded: bool
    """False if it goes on loading, or a dialog stops it."""
    dialog: Dialog | None
    """Only if one is open."""
    download: bool | None
    """Only if it was one. The tab then keeps its page."""
    tabs: list[Tab]
    """Of all windows, the oldest first."""
    blocked: list[str]
    """The hosts that were denied meanwhile."""

    _nested = {"dialog": Dialog, "tabs": Tab}


class BrowserEvalResult(Result):
    value: Any
    """As JSON. A promise is awaited, and `undefined` is null."""


class PageShot(Picture):
    data: bytes
    """The image."""
    format: Literal["png", "jpeg"]
    """The image's format."""
    width: int
    """Of the image, in pixels."""
    height: int
    """Of the image, in pixels."""
    truncated: bool
    """Whether the page was too large, and is cut off."""


class BrowserPdfResult(Contents):
    data: bytes
    """The PDF."""


class BrowserConsoleResultEntry(Result):
    seq: int
    """Rises, with gaps."""
    time: float
    """In seconds since 1970."""
    level: Literal["debug", "log", "info", "warning", "error"]
    """An uncaught exception is an error."""
    text: str
    """The page's words."""
    url: str | None
    """Of the script or the resource, if known."""
    line: int | None
    """There, from 1."""


class BrowserConsoleResult(Result):
    entries: list[BrowserConsoleResultEntry]
    """The oldest first."""
    truncated: bool
    """Whether entries past `after` may have left the log."""

    _nested = {"entries": BrowserConsoleResultEntry}


class BrowserNetworkResultEntry(Result):
    seq: int
    """Rises, with gaps."""
    time: float
    """In seconds since 1970."""
    method: str
    """Such as `GET`."""
    url: str
    """What was asked for."""
    type: str
    """Such as `document`, `script`, `image` or `fetch`."""
    status: int | None
    """Null if no answer came."""
    mime_type: str | None
    """Of the answer."""
    error: str | None
    """Why none came, in Chromium's words."""
    duration_ms: int
    """Until the answer's head."""


class BrowserNetworkResultPending(Result):
    method: str
    """Such as `GET`."""
    url: str
    """What was asked for."""
    type: str
    """Such as `document`, `script`, `image` or `fetch`."""


class BrowserNetworkResult(Result):
    entries: list[BrowserNetworkResultEntry]
    """The oldest first."""
    truncated: bool
    """Whether entries past `after` may have left the log."""
    pending: list[BrowserNetworkResultPending]
    """Requests that have no answer yet."""

    _nested = {"entries": BrowserNetworkResultEntry, "pending": BrowserNetworkResultPending}


class BrowserReadResult(Result):
    text: str
    """If it was cut, a line at its end says so."""
    truncated: bool
    """Whether it was cut at `max_chars`."""
    next_offset: int | None
    """If so, the `offset` at which it goes on."""


class BrowserFindResultMatch(Result):
    ref: str
    """For the methods that act on an element."""
    role: str
    """As in `browser.read`, or `text`."""
    name: str
    """Its label or its text."""
    rect: list[int]
    """The part of it that shows, in screen pixels. If none does, where it would be."""
    visible: bool
    """Whether it is in view, so that `rect` is good for the mouse."""


class BrowserFindResult(Result):
    matches: list[BrowserFindResultMatch]
    """At most 20, the best first."""
    truncated: bool
    """Whether there are more, or a frame could not be searched."""

    _nested = {"matches": BrowserFindResultMatch}


class BrowserClickResult(Result):
    point: list[int]
    """A point of the element, in screen pixels."""


class BrowserFillResult(Result):
    value: str | None
    """The start of what it holds now, which the page may have changed. Left out if a dialog opened."""


class BrowserDownloadsResultEntry(Result):
    seq: int
    """An entry gets a new one when its `state` changes."""
    guid: str
    """As in CDP's events."""
    url: str
    """Its first 1,024 bytes."""
    name: str
    """The name that was suggested, made safe."""
    state: Literal["in_progress", "completed", "failed"]
    """It ends as `completed` or `failed`."""
    size: int
    """The bytes received so far."""
    path: str | None
    """Where the file is, once `completed`."""
    error: str | None
    """Why it `failed`."""


class BrowserDownloadsResult(Result):
    entries: list[BrowserDownloadsResultEntry]
    """One for each download, by `seq`."""
    truncated: bool
    """There are more: ask again with `after`."""

    _nested = {"entries": BrowserDownloadsResultEntry}


class ExecRunResult(Result):
    exit_code: int
    """128+N for signal N."""
    timed_out: bool
    """Whether its `timeout_s` killed it."""
    out_of_memory: bool
    """It failed, and meanwhile a process was killed at the session's `memory_mb`."""
    truncated: bool
    """Whether output was dropped."""
    stdout: str
    """Standard output."""
    stderr: str
    """Standard error."""
    blocked: list[str]
    """The hosts that were denied meanwhile."""


class ExecStartResult(Result):
    process: int
    """The process's number in this session, which is not its pid."""


class ExecAttachResult(Result):
    process: int
    """The process's number in this session, which is not its pid."""
    pty: bool
    """Whether it has a terminal."""
    dropped: int
    """Bytes of output that are too old to be replayed."""


class ExecWaitResult(Result):
    running: bool
    """False once it has ended."""
    exit_code: int | None
    """Once it has ended. 128+N for signal N."""
    timed_out: bool
    """Whether its `timeout_s` killed it."""
    truncated: bool
    """Whether output was dropped."""
    stdout: str
    """Standard output."""
    stderr: str
    """Standard error."""


class ExecListResultProcess(Result):
    process: int
    """The process's number in this session, which is not its pid."""
    command: str
    """The start of its command line."""
    pty: bool
    """Whether it has a terminal."""
    started_at: float
    """When it started."""
    running: bool
    """False once it has ended."""
    exit_code: int | None
    """Once it has ended. 128+N for signal N."""
    timed_out: bool
    """Whether its `timeout_s` killed it."""


class ExecListResult(Result):
    processes: list[ExecListResultProcess]
    """Oldest first."""

    _nested = {"processes": ExecListResultProcess}


class FileReadResult(Contents):
    data: bytes
    """What was read."""
    size: int
    """Of the whole file, in bytes."""


class FileWriteResult(Result):
    size: int
    """Of the file, in bytes."""


class FileEntry(Result):
    name: str
    """In a list, its path from the directory listed."""
    type: Literal["file", "directory", "symlink", "other"]
    """`other` is a FIFO, a socket or a device."""
    size: int
    """In bytes."""
    mode: int
    """Permission bits."""
    modified: float
    """In seconds since 1970."""
    target: str | None
    """What a symbolic link holds."""
    unreadable: bool | None
    """In a list: `agent` cannot list this directory, or learn this entry's details."""


class FileListResult(Result):
    entries: list[FileEntry]
    """In order of name, each directory before what it holds."""
    truncated: bool
    """There are more than `limit`, or than fit in 1000 KiB."""

    _nested = {"entries": FileEntry}


class FileEditResult(Result):
    count: int
    """How many matches were replaced."""


class FileChangesResultChange(Result):
    path: str
    """Absolute, and through no link."""
    change: Literal["added", "modified", "deleted"]
    """Compared with the session's start."""
    type: Literal["file", "directory", "symlink", "other"]
    """What it is, or was if deleted."""
    before: FileEntry | None
    """With `details`: what it was, unless added."""
    now: FileEntry | None
    """With `details`: what it is, unless deleted."""

    _nested = {"before": FileEntry, "now": FileEntry}


class FileChangesResult(Result):
    changes: list[FileChangesResultChange]
    """In the order of `file.list`."""
    truncated: bool
    """There are more than `limit`, or than fit in 1000 KiB."""
    skipped: int
    """How many files or directories could not be read."""

    _nested = {"changes": FileChangesResultChange}


class FileGlobResult(Result):
    matches: list[str]
    """Absolute paths, in the order of `file.list`."""
    truncated: bool
    """There are more than `limit`, or than fit in 1000 KiB."""
    skipped: int
    """How many files or directories could not be read."""


class FileGrepResultMatch(Result):
    path: str
    """Absolute."""
    line: int
    """Its number, from 1."""
    text: str
    """The line, without its newline."""
    cut: bool | None
    """`text` is only the 1000 bytes around the match."""


class FileGrepResult(Result):
    matches: list[FileGrepResultMatch]
    """One for each line that matches."""
    truncated: bool
    """There are more than `limit`, or than fit in 1000 KiB."""
    skipped: int
    """How many files or directories could not be read."""

    _nested = {"matches": FileGrepResultMatch}


class PortListResultListener(Result):
    port: int
    """Its port."""
    address: str
    """What it is bound to, such as `127.0.0.1` or `::`."""
    exposed: bool
    """Whether it is there for `port.expose`."""


class PortListResult(Result):
    ports: list[int]
    """Their numbers, in order, each once."""
    listeners: list[PortListResultListener]
    """One for each address and port."""

    _nested = {"listeners": PortListResultListener}


class PolicyQuestion(Result):
    host: str
    """The name that the session connected to."""
    port: int
    """The port."""
    expires_at: float
    """When its connections are denied, in seconds since the epoch."""


class Policy(Result):
    allow: list[str]
    """The rules, in their canonical form."""
    deny: list[str]
    """Likewise."""
    ask: bool
    """Whether a host that no rule matches waits for an answer."""
    ask_timeout_s: int
    """For how long."""
    questions: list[PolicyQuestion]
    """Those that are open, oldest first."""

    _nested = {"questions": PolicyQuestion}


class EgressLogResultEntry(Result):
    seq: int
    """Counts up from 1."""
    time: float
    """Seconds since the epoch."""
    host: str
    """The name that the session connected to."""
    port: int
    """The port."""
    verdict: Literal["allowed", "denied"]
    """What the proxy decided."""
    reason: str
    """Why, or what went wrong."""
    sent: int
    """Bytes to the host so far."""
    received: int
    """Bytes from the host so far."""


class EgressLogResult(Result):
    entries: list[EgressLogResultEntry]
    """Oldest first."""
    dropped: int
    """How many older ones are no longer kept."""

    _nested = {"entries": EgressLogResultEntry}


class EventsSubscribeResult(Result):
    seq: int
    """Of the latest event so far, or 0."""
    dropped: int
    """How many of the events past `after` have left the log."""


class ControlStateRequest(Result):
    message: str
    """What the person should do."""
    expires_at: float
    """In seconds since the epoch."""


class ControlState(Result):
    held: bool
    """Whether a person has control."""
    yours: bool
    """Whether that is the caller."""
    may_take: bool
    """Whether `control.take` would succeed now."""
    request: ControlStateRequest | None
    """The latest `control.request` that is open."""

    _nested = {"request": ControlStateRequest}


class ControlRequestResult(Result):
    reason: Literal["released", "absent"]
    """`absent` if the person left without handing control back."""


class ConsoleCodeResult(Result):
    code: str
    """The credential for one call of `console.pass`."""
    url: str
    """The page, with the code in its fragment."""
    node: str | None
    """In a fleet, the one node that knows the code."""


class ConsolePassResult(Result):
    pass_: str
    """The page's credential."""
    expires_at: float
    """Seconds since the epoch."""


class NodeGetResult(Result):
    state: Literal["serving", "draining", "stopping"]
    """What the manager is doing."""
    ready: bool
    """Whether it takes new sessions, as `/readyz` says."""
    sessions: int
    """How many clients have, or are creating."""
    deadline: float | None
    """When the drain stops waiting, in seconds since the epoch."""


class RpcDiscoverResult(Result):
    openrpc: str
    """The version of OpenRPC."""
    info: Any
    """The API's title and version."""
    methods: list[Any]
    """`x-roles` names who may call each. `x-input` marks those that a person in control stops."""
    x_routes: list[Any]
    """Each route's `path`, `verbs` and `roles`, which is null if it needs no credential."""
