"""Every method of the API, for AsyncBox and AsyncDeskbox."""

# `make docs` writes this file from the manager's method table.
# ruff: noqa: E501, I001
# fmt: off

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from deskbox import types
from deskbox._result import AsyncGroup

if TYPE_CHECKING:
    from deskbox._async import AsyncBox
    from deskbox._opening import Opening
    from deskbox._process import AsyncProcess


class AsyncSnapshotMethods(AsyncGroup):
    async def create(
        self,
        name: str,
        *,
        replace: bool | None = None,
    ) -> types.SnapshotCreateResult:
        """Save the session's files and its browser's logins as a snapshot. Processes and memory are not saved.

        Args:
            name: Letters, digits and `._:-`, with a letter or a digit first.
            replace: Whether it may take the name of another snapshot. Default: `False`.
        """
        return types.SnapshotCreateResult(await self._call("snapshot.create", name=name, replace=replace))


class AsyncScreenMethods(AsyncGroup):
    async def shot(
        self,
        *,
        format: Literal["png", "jpeg"] | None = None,
        quality: int | None = None,
        region: Sequence[int] | None = None,
        fit: Sequence[int] | None = None,
        cursor: bool | None = None,
        compact: bool | None = None,
        enlarge: bool | None = None,
    ) -> types.Screenshot:
        """Take a screenshot.

        Args:
            format: PNG is exact. JPEG is smaller for photographs. Default: `'png'`.
            quality: Of a JPEG. Default: `80`.
            region: The part to show, as `[x, y, width, height]`. Without it, all.
            fit: `[width, height]` to shrink the image into, keeping its aspect.
            cursor: Whether to draw the pointer. Default: `False`.
            compact: Whether to take longer over a smaller file. Default: `False`.
            enlarge: Whether to enlarge `region` to `fit`, up to the screen's size. Default: `False`.
        """
        return types.Screenshot(await self._call("screen.shot", format=format, quality=quality, region=region, fit=fit, cursor=cursor, compact=compact, enlarge=enlarge))

    async def resize(self, width: int, height: int) -> None:
        """Change the size of the screen, and wait until the windows have followed.

        Args:
            width: In pixels.
            height: In pixels.
        """
        await self._call("screen.resize", width=width, height=height)

    async def wait(
        self,
        *,
        until: Literal["settled", "changed"] | None = None,
        region: Sequence[int] | None = None,
        timeout_ms: int | None = None,
    ) -> types.ScreenWaitResult:
        """Wait until the screen has settled, or until it changes.

        Args:
            until: `changed` is any change after this call. Default: `'settled'`.
            region: The part to watch, as `[x, y, width, height]`. Without it, all.
            timeout_ms: How long to wait. Default: `5000`.
        """
        return types.ScreenWaitResult(await self._call("screen.wait", until=until, region=region, timeout_ms=timeout_ms))


class AsyncMouseMethods(AsyncGroup):
    async def move(self, x: int, y: int, *, modifiers: str | None = None) -> types.MouseMoveResult:
        """Move the pointer.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        return types.MouseMoveResult(await self._call("mouse.move", x=x, y=y, modifiers=modifiers))

    async def position(self) -> types.MouseMoveResult:
        """Say where the pointer is."""
        return types.MouseMoveResult(await self._call("mouse.position"))

    async def click(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
        count: int | None = None,
        modifiers: str | None = None,
    ) -> None:
        """Click at a point, or where the pointer is.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: Which button. Default: `'left'`.
            count: 2 is a double click. Default: `1`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        await self._call("mouse.click", x=x, y=y, button=button, count=count, modifiers=modifiers)

    async def down(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
    ) -> None:
        """Press a button, and leave it down.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: Which button. Default: `'left'`.
        """
        await self._call("mouse.down", x=x, y=y, button=button)

    async def up(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
    ) -> None:
        """Release a button.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: Which button. Default: `'left'`.
        """
        await self._call("mouse.up", x=x, y=y, button=button)

    async def drag(
        self,
        path: Sequence[Sequence[int]],
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
        modifiers: str | None = None,
    ) -> None:
        """Press a button, move along a path, and release it.

        Args:
            path: Points `[x, y]`, from the press to the release.
            button: Which button. Default: `'left'`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        await self._call("mouse.drag", path=path, button=button, modifiers=modifiers)

    async def scroll(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        dx: int | None = None,
        dy: int | None = None,
        unit: Literal["notch", "pixel"] | None = None,
        modifiers: str | None = None,
    ) -> None:
        """Turn the wheel at a point, or where the pointer is.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            dx: How far to the right; negative for left. Default: `0`.
            dy: How far down; negative for up. Default: `0`.
            unit: A notch of the wheel is 120 pixels. At most 1,000 notches each way. Default: `'notch'`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        await self._call("mouse.scroll", x=x, y=y, dx=dx, dy=dy, unit=unit, modifiers=modifiers)


class AsyncKeyboardMethods(AsyncGroup):
    async def type(self, text: str, *, delay_ms: int | None = None) -> None:
        """Type text, as real key events.

        Args:
            text: Any Unicode. Newlines and tabs are those keys.
            delay_ms: The pause between characters. Default: `0`.
        """
        await self._call("keyboard.type", text=text, delay_ms=delay_ms)

    async def press(
        self,
        keys: str,
        *,
        repeat: int | None = None,
        hold_ms: int | None = None,
    ) -> None:
        """Press and release keys.

        Args:
            keys: A chord such as `ctrl+shift+t`, or several with spaces between.
            repeat: How many times. Default: `1`.
            hold_ms: How long each chord stays down.
        """
        await self._call("keyboard.press", keys=keys, repeat=repeat, hold_ms=hold_ms)

    async def down(self, key: str) -> None:
        """Press a key, and leave it down.

        Args:
            key: A key such as `shift`, or a chord.
        """
        await self._call("keyboard.down", key=key)

    async def up(self, key: str) -> None:
        """Release a key.

        Args:
            key: A key such as `shift`, or a chord.
        """
        await self._call("keyboard.up", key=key)


class AsyncClipboardMethods(AsyncGroup):
    async def get(self) -> types.ClipboardGetResult:
        """Read the text on the clipboard."""
        return types.ClipboardGetResult(await self._call("clipboard.get"))

    async def set(self, text: str) -> None:
        """Put text on the clipboard.

        Args:
            text: Any Unicode.
        """
        await self._call("clipboard.set", text=text)


class AsyncWindowMethods(AsyncGroup):
    async def list(self) -> types.WindowListResult:
        """List the windows."""
        return types.WindowListResult(await self._call("window.list"))

    async def focus(self, id: int) -> None:
        """Raise a window, and send keys to it.

        Args:
            id: From `window.list`.
        """
        await self._call("window.focus", id=id)

    async def close(self, id: int) -> None:
        """Close a window, as its close button does.

        Args:
            id: From `window.list`.
        """
        await self._call("window.close", id=id)


class AsyncBrowserMethods(AsyncGroup):
    async def navigate(
        self,
        url: str | None = None,
        *,
        back: bool | None = None,
        forward: bool | None = None,
        reload: bool | None = None,
        stop: bool | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserNavigateResult:
        """Send a tab to a page, and answer once that has loaded.

        Args:
            url: A URL, a bare host name, or a file's path.
            back: Go back in the tab's history instead.
            forward: Go forward instead.
            reload: Load the page again instead.
            stop: Stop loading, and end a script that hangs, instead.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserNavigateResult(await self._call("browser.navigate", url=url, back=back, forward=forward, reload=reload, stop=stop, tab=tab, timeout_ms=timeout_ms))

    async def tabs(
        self,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserTabsResult:
        """List the tabs.

        Args:
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserTabsResult(await self._call("browser.tabs", tab=tab, timeout_ms=timeout_ms))

    async def open(
        self,
        url: str | None = None,
        *,
        timeout_ms: int | None = None,
    ) -> types.BrowserOpenResult:
        """Open a new tab in front, and answer once its page has loaded.

        Args:
            url: A URL, a bare host name, or a file's path.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserOpenResult(await self._call("browser.open", url=url, timeout_ms=timeout_ms))

    async def switch(self, tab: str, *, timeout_ms: int | None = None) -> types.BrowserTabsResult:
        """Bring a tab and its window to the front.

        Args:
            tab: Such as `tab_3`.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserTabsResult(await self._call("browser.switch", tab=tab, timeout_ms=timeout_ms))

    async def close(
        self,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserTabsResult:
        """Close a tab, without asking its page. A blank one replaces the last.

        Args:
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserTabsResult(await self._call("browser.close", tab=tab, timeout_ms=timeout_ms))

    async def dialog(
        self,
        accept: bool,
        *,
        text: str | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> None:
        """Answer a page's alert, confirm, prompt or question before leaving.

        Args:
            accept: True for OK or Leave, and false for Cancel.
            text: For a prompt. Without it, what the prompt offers.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        await self._call("browser.dialog", accept=accept, text=text, tab=tab, timeout_ms=timeout_ms)

    async def restart(self, *, timeout_ms: int | None = None) -> types.BrowserTabsResult:
        """Start the browser anew on its profile, with its tabs under new ids.

        Args:
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserTabsResult(await self._call("browser.restart", timeout_ms=timeout_ms))

    async def eval(
        self,
        expression: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserEvalResult:
        """Run JavaScript in the page's own world.

        Args:
            expression: JavaScript, as the console takes it.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserEvalResult(await self._call("browser.eval", expression=expression, tab=tab, timeout_ms=timeout_ms))

    async def shot(
        self,
        *,
        format: Literal["png", "jpeg"] | None = None,
        quality: int | None = None,
        region: Sequence[int] | None = None,
        fit: Sequence[int] | None = None,
        cursor: bool | None = None,
        compact: bool | None = None,
        full_page: bool | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.PageShot:
        """Take a picture of a page, also in a tab that is not in front.

        Args:
            format: PNG is exact. JPEG is smaller for photographs. Default: `'png'`.
            quality: Of a JPEG. Default: `80`.
            region: The part to show, as `[x, y, width, height]`. Without it, all.
            fit: `[width, height]` to shrink the image into, keeping its aspect.
            cursor: Whether to draw the pointer. Default: `False`.
            compact: Whether to take longer over a smaller file. Default: `False`.
            full_page: All of the page, and not only the viewport. Default: `False`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.PageShot(await self._call("browser.shot", format=format, quality=quality, region=region, fit=fit, cursor=cursor, compact=compact, full_page=full_page, tab=tab, timeout_ms=timeout_ms))

    async def pdf(
        self,
        *,
        paper: Literal["letter", "a4"] | None = None,
        landscape: bool | None = None,
        pages: str | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserPdfResult:
        """Print a page as a PDF.

        Args:
            paper: Unless the page's style has a size. Default: `'letter'`.
            landscape: Whether the paper lies sideways. Default: `False`.
            pages: Such as `1-3,5`. Without it, all.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserPdfResult(await self._call("browser.pdf", paper=paper, landscape=landscape, pages=pages, tab=tab, timeout_ms=timeout_ms))

    async def console(
        self,
        *,
        after: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserConsoleResult:
        """Read a tab's console: messages, exceptions and the browser's remarks.

        Args:
            after: Only entries with a greater `seq`. Default: `0`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserConsoleResult(await self._call("browser.console", after=after, tab=tab, timeout_ms=timeout_ms))

    async def network(
        self,
        *,
        after: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserNetworkResult:
        """List the requests that a tab has made.

        Args:
            after: Only entries with a greater `seq`. Default: `0`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserNetworkResult(await self._call("browser.network", after=after, tab=tab, timeout_ms=timeout_ms))

    async def read(
        self,
        *,
        filter: Literal["interactive", "all"] | None = None,
        ref: str | None = None,
        depth: int | None = None,
        offset: int | None = None,
        max_chars: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserReadResult:
        """Read the page's accessibility tree, with a mark such as `[ref_7]` on each element that can be used.

        Args:
            filter: `interactive`: the controls of the whole page. `all`: the whole page. Without it, what is in view, or all of `ref`.
            ref: Read only this element and what is in it.
            depth: How many levels of the tree to show. Default: `100`.
            offset: The `next_offset` of an answer that was cut. Default: `0`.
            max_chars: The longest that `text` may be. Default: `50000`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserReadResult(await self._call("browser.read", filter=filter, ref=ref, depth=depth, offset=offset, max_chars=max_chars, tab=tab, timeout_ms=timeout_ms))

    async def find(
        self,
        query: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserFindResult:
        """Find the elements that a few words describe.

        Args:
            query: A few words, such as `search button`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserFindResult(await self._call("browser.find", query=query, tab=tab, timeout_ms=timeout_ms))

    async def text(
        self,
        *,
        offset: int | None = None,
        max_chars: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserReadResult:
        """Read the text of the whole page.

        Args:
            offset: The `next_offset` of an answer that was cut. Default: `0`.
            max_chars: The longest that `text` may be. Default: `50000`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserReadResult(await self._call("browser.text", offset=offset, max_chars=max_chars, tab=tab, timeout_ms=timeout_ms))

    async def click(
        self,
        ref: str,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
        count: int | None = None,
        modifiers: str | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserClickResult:
        """Scroll an element into view, and click it.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            button: Which button. Default: `'left'`.
            count: 2 is a double click. Default: `1`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserClickResult(await self._call("browser.click", ref=ref, button=button, count=count, modifiers=modifiers, tab=tab, timeout_ms=timeout_ms))

    async def hover(
        self,
        ref: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserClickResult:
        """Scroll an element into view, and move the page's pointer onto it.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserClickResult(await self._call("browser.hover", ref=ref, tab=tab, timeout_ms=timeout_ms))

    async def scroll_to(
        self,
        ref: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserClickResult:
        """Scroll an element to the middle of the view.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserClickResult(await self._call("browser.scroll_to", ref=ref, tab=tab, timeout_ms=timeout_ms))

    async def fill(
        self,
        ref: str,
        value: str | float | bool | Sequence[str],
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.BrowserFillResult:
        """Set the value of a field, a select, a check box or an editable element.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            value: A string, a number or a boolean. For a select that takes several, also a list of strings.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return types.BrowserFillResult(await self._call("browser.fill", ref=ref, value=value, tab=tab, timeout_ms=timeout_ms))

    async def upload(
        self,
        ref: str,
        paths: Sequence[str],
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> None:
        """Give files to a file input, or to the button that opens one.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            paths: Of files in the session.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        await self._call("browser.upload", ref=ref, paths=paths, tab=tab, timeout_ms=timeout_ms)

    async def downloads(
        self,
        *,
        after: int | None = None,
        tab: Any | None = None,
    ) -> types.BrowserDownloadsResult:
        """List the browser's downloads.

        Args:
            after: Only the entries past this `seq`. Default: `0`.
            tab: Ignored: the list is that of the whole browser.
        """
        return types.BrowserDownloadsResult(await self._call("browser.downloads", after=after, tab=tab))


class AsyncExecMethods(AsyncGroup):
    async def run(
        self,
        command: str | None = None,
        *,
        argv: Sequence[str] | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: Literal["agent", "root"] | None = None,
        shell: str | None = None,
        stdin: str | None = None,
        data: bytes | str | None = None,
        merge: bool | None = None,
        timeout_s: float | None = None,
        max_output: int | None = None,
        encoding: Literal["text", "base64"] | None = None,
    ) -> types.ExecRunResult:
        """Run a command, and answer when it exits. A timeout is a result, not an error.

        Args:
            command: A command line for `bash -c`. Give this or `argv`.
            argv: A program and its arguments, with no shell.
            cwd: The working directory. Without it, the user's home.
            env: Variables, on top of the session's.
            user: Whom it runs as. Default: `'agent'`.
            shell: A named shell, which keeps its directory, variables and functions between calls.
            stdin: All of standard input, as text.
            data: The same as bytes, in place of `stdin`.
            merge: Send standard error to standard output. Default: `False`.
            timeout_s: After this, all that it started is killed. Default: `120`.
            max_output: Bytes kept of each stream. Default: `4194304`.
            encoding: Of the output. In `text`, what is not UTF-8 becomes U+FFFD. Default: `'text'`.
        """
        return types.ExecRunResult(await self._call("exec.run", command=command, argv=argv, cwd=cwd, env=env, user=user, shell=shell, stdin=stdin, data=data, merge=merge, timeout_s=timeout_s, max_output=max_output, encoding=encoding))

    async def start(
        self,
        command: str | None = None,
        *,
        argv: Sequence[str] | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: Literal["agent", "root"] | None = None,
        shell: str | None = None,
        stdin: str | None = None,
        data: bytes | str | None = None,
        merge: bool | None = None,
        pty: Sequence[int] | None = None,
        timeout_s: float | None = None,
        max_output: int | None = None,
        encoding: Literal["text", "base64"] | None = None,
    ) -> types.ExecStartResult:
        """Start a long-running process. On a WebSocket, the notifications `exec.output` and `exec.exit` follow.

        Args:
            command: A command line for `bash -c`. Give this or `argv`.
            argv: A program and its arguments, with no shell.
            cwd: The working directory. Without it, the user's home.
            env: Variables, on top of the session's.
            user: Whom it runs as. Default: `'agent'`.
            shell: A named shell, which keeps its directory, variables and functions between calls.
            stdin: All of standard input, as text.
            data: The same as bytes, in place of `stdin`.
            merge: Send standard error to standard output. Default: `False`.
            pty: Give it a terminal of `[cols, rows]`.
            timeout_s: After this, all that it started is killed.
            max_output: Bytes of each stream that `exec.wait` returns. Default: `4194304`.
            encoding: Of the output that `exec.wait` returns. Default: `'text'`.
        """
        return types.ExecStartResult(await self._call("exec.start", command=command, argv=argv, cwd=cwd, env=env, user=user, shell=shell, stdin=stdin, data=data, merge=merge, pty=pty, timeout_s=timeout_s, max_output=max_output, encoding=encoding))

    async def attach(self, process: int) -> types.ExecAttachResult:
        """Have a process's recent output replayed on this WebSocket, and follow it.

        Args:
            process: The process's number in this session, which is not its pid.
        """
        return types.ExecAttachResult(await self._call("exec.attach", process=process))

    async def detach(self, process: int) -> None:
        """Stop a process's notifications on this WebSocket. The process runs on.

        Args:
            process: The process's number in this session, which is not its pid.
        """
        await self._call("exec.detach", process=process)

    async def write(
        self,
        process: int,
        data: bytes | str | None = None,
        *,
        eof: bool | None = None,
    ) -> None:
        """Write to a process's standard input. It answers once the process has at most 1 MiB left to read.

        Args:
            process: The process's number in this session, which is not its pid.
            data: The bytes.
            eof: Then close its standard input. A terminal gets Ctrl-D instead. Default: `False`.
        """
        await self._call("exec.write", process=process, data=data, eof=eof)

    async def signal(self, process: int, signal: str | int | None = None) -> None:
        """Signal a process and its process group. `KILL` ends all that it started.

        Args:
            process: The process's number in this session, which is not its pid.
            signal: A name such as `INT` or `SIGINT`, or a number. Default: `'TERM'`.
        """
        await self._call("exec.signal", process=process, signal=signal)

    async def resize(self, process: int, cols: int, rows: int) -> None:
        """Change the size of a process's terminal.

        Args:
            process: The process's number in this session, which is not its pid.
            cols: The width.
            rows: The height.
        """
        await self._call("exec.resize", process=process, cols=cols, rows=rows)

    async def wait(self, process: int, *, timeout_s: float | None = None) -> types.ExecWaitResult:
        """Wait for a process to end, and get its recent output.

        Args:
            process: The process's number in this session, which is not its pid.
            timeout_s: After this it answers anyway, and the process runs on. Default: `120`.
        """
        return types.ExecWaitResult(await self._call("exec.wait", process=process, timeout_s=timeout_s))

    async def list(self) -> types.ExecListResult:
        """List the processes of `exec.start`: those that run, and the latest to end."""
        return types.ExecListResult(await self._call("exec.list"))


class AsyncFileMethods(AsyncGroup):
    async def read(
        self,
        path: str,
        *,
        offset: int | None = None,
        length: int | None = None,
    ) -> types.FileReadResult:
        """Read a file, with the rights of `agent`.

        Args:
            path: An absolute path.
            offset: Where to start, in bytes.
            length: How many bytes at most.
        """
        return types.FileReadResult(await self._call("file.read", path=path, offset=offset, length=length))

    async def write(
        self,
        path: str,
        data: bytes | str,
        *,
        mode: int | None = None,
    ) -> types.FileWriteResult:
        """Write a whole file or nothing, as `agent`. Missing parents are made.

        Args:
            path: An absolute path.
            data: The new contents.
            mode: Permission bits: 493 is 0755.
        """
        return types.FileWriteResult(await self._call("file.write", path=path, data=data, mode=mode))

    async def list(
        self,
        path: str,
        *,
        recursive: bool | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> types.FileListResult:
        """List a directory, following no link below it.

        Args:
            path: An absolute path.
            recursive: Also all that is below it. Default: `False`.
            after: The last `name` of a truncated list, to get the next part.
            limit: How many to return at most. Default: `10000`.
        """
        return types.FileListResult(await self._call("file.list", path=path, recursive=recursive, after=after, limit=limit))

    async def stat(self, path: str, *, follow: bool | None = None) -> types.FileEntry:
        """Describe one file, directory or link.

        Args:
            path: An absolute path.
            follow: Describe what a symbolic link leads to. Default: `False`.
        """
        return types.FileEntry(await self._call("file.stat", path=path, follow=follow))

    async def mkdir(self, path: str, *, mode: int | None = None) -> None:
        """Make a directory and its missing parents. One that exists is no error.

        Args:
            path: An absolute path.
            mode: Permission bits, also for one that exists. A new one has 0755.
        """
        await self._call("file.mkdir", path=path, mode=mode)

    async def symlink(self, path: str, target: str) -> None:
        """Make a symbolic link and its parents, in place of anything but a directory.

        Args:
            path: An absolute path.
            target: What the link holds.
        """
        await self._call("file.symlink", path=path, target=target)

    async def baseline(self, path: str) -> None:
        """Keep a copy of the directory `/mnt/NAME`, as the original that its changes count from.

        Args:
            path: An absolute path.
        """
        await self._call("file.baseline", path=path)

    async def edit(
        self,
        path: str,
        old: str,
        new: str,
        *,
        all: bool | None = None,
    ) -> types.FileEditResult:
        """Replace exact text in a file, all or nothing.

        Args:
            path: An absolute path.
            old: The exact text to replace.
            new: What takes its place.
            all: Replace every match. Otherwise there has to be just one. Default: `False`.
        """
        return types.FileEditResult(await self._call("file.edit", path=path, old=old, new=new, all=all))

    async def remove(self, path: str, *, recursive: bool | None = None) -> None:
        """Remove a file, a link or a directory.

        Args:
            path: An absolute path.
            recursive: Also a directory that is not empty. Default: `False`.
        """
        await self._call("file.remove", path=path, recursive=recursive)

    async def move(self, path: str, to: str, *, replace: bool | None = None) -> None:
        """Rename a file, a link or a directory. Missing parents are made.

        Args:
            path: An absolute path.
            to: The whole new path.
            replace: Replace a file or an empty directory that is there. Default: `True`.
        """
        await self._call("file.move", path=path, to=to, replace=replace)

    async def changes(
        self,
        path: str,
        *,
        after: str | None = None,
        limit: int | None = None,
        details: bool | None = None,
    ) -> types.FileChangesResult:
        """List what was added, modified or deleted since the session began.

        Args:
            path: An absolute path.
            after: The last `path` of a truncated list, to get the next part.
            limit: How many to return at most. Default: `10000`.
            details: Add `before` and `now` to each change. Default: `False`.
        """
        return types.FileChangesResult(await self._call("file.changes", path=path, after=after, limit=limit, details=details))

    async def glob(
        self,
        pattern: str,
        path: str | None = None,
        *,
        exclude: str | None = None,
        limit: int | None = None,
        timeout_s: float | None = None,
    ) -> types.FileGlobResult:
        """Find files and directories by name.

        Args:
            pattern: A glob such as `src/**/*.{c,h}`, from `path` unless absolute.
            path: Where to search. Default: `'/home/agent'`.
            exclude: A glob for what to leave out, with all below it.
            limit: How many to return at most. Default: `1000`.
            timeout_s: Give up after this long. Default: `60`.
        """
        return types.FileGlobResult(await self._call("file.glob", pattern=pattern, path=path, exclude=exclude, limit=limit, timeout_s=timeout_s))

    async def grep(
        self,
        pattern: str,
        path: str | None = None,
        *,
        literal: bool | None = None,
        ignore_case: bool | None = None,
        glob: str | None = None,
        exclude: str | None = None,
        limit: int | None = None,
        timeout_s: float | None = None,
    ) -> types.FileGrepResult:
        """Find the lines that match a pattern, in a file or a tree.

        Args:
            pattern: A Perl-compatible regular expression.
            path: Where to search. Default: `'/home/agent'`.
            literal: `pattern` is plain text. Default: `False`.
            ignore_case: Upper and lower case are the same. Default: `False`.
            glob: Search only the files that match, such as `*.py`.
            exclude: A glob for what to leave out, with all below it.
            limit: How many to return at most. Default: `1000`.
            timeout_s: Give up after this long. Default: `60`.
        """
        return types.FileGrepResult(await self._call("file.grep", pattern=pattern, path=path, literal=literal, ignore_case=ignore_case, glob=glob, exclude=exclude, limit=limit, timeout_s=timeout_s))


class AsyncPortMethods(AsyncGroup):
    async def list(self) -> types.PortListResult:
        """List the TCP ports that listen in the session, over IPv4 or IPv6."""
        return types.PortListResult(await self._call("port.list"))

    async def expose(self, port: int) -> None:
        """Listen on the session's loopback for as long as this WebSocket lasts. Each caller raises the notification `port.connection`, to be taken up by its `id`.

        Args:
            port: The port in the session.
        """
        await self._call("port.expose", port=port)

    async def close(self, port: int) -> None:
        """Stop listening on an exposed port. Connections that were taken up go on.

        Args:
            port: The port in the session.
        """
        await self._call("port.close", port=port)


class AsyncEgressMethods(AsyncGroup):
    async def get(self) -> types.Policy:
        """Show which hosts the session may reach."""
        return types.Policy(await self._call("egress.get"))

    async def set(
        self,
        *,
        allow: Sequence[str] | None = None,
        deny: Sequence[str] | None = None,
        ask: bool | None = None,
        ask_timeout_s: int | None = None,
    ) -> types.Policy:
        """Replace the given parts of the policy, and cut the connections that it no longer allows.

        Args:
            allow: The rules for what it may reach.
            deny: The rules that win over `allow`.
            ask: Hold a connection that no rule matches for `egress.answer`.
            ask_timeout_s: How long a new question stays open. At first, 60.
        """
        return types.Policy(await self._call("egress.set", allow=allow, deny=deny, ask=ask, ask_timeout_s=ask_timeout_s))

    async def edit(
        self,
        *,
        allow: Sequence[str] | None = None,
        deny: Sequence[str] | None = None,
        remove: bool | None = None,
    ) -> types.Policy:
        """Add or remove some rules, and keep the others. It takes effect as `egress.set` does.

        Args:
            allow: Rules to add to `allow`. The same rules leave `deny`.
            deny: Rules to add to `deny`.
            remove: Take the rules out of those lists instead. Default: `False`.
        """
        return types.Policy(await self._call("egress.edit", allow=allow, deny=deny, remove=remove))

    async def answer(
        self,
        host: str,
        *,
        port: int | None = None,
        allow: bool,
        rule: str | None = None,
    ) -> types.Policy:
        """Settle the connections that `ask` holds, and add a rule to the policy.

        Args:
            host: The host of an open question.
            port: Its port. Without it, the latest question about that host.
            allow: Whether the rule goes in `allow` or in `deny`.
            rule: A rule that covers the host and the port, such as `*.example.com`. Without it, the host, with its port unless that is 80 or 443.
        """
        return types.Policy(await self._call("egress.answer", host=host, port=port, allow=allow, rule=rule))

    async def log(self, *, after: int | None = None) -> types.EgressLogResult:
        """Show what the session tried to reach, and what was decided.

        Args:
            after: Only the entries with a higher `seq`.
        """
        return types.EgressLogResult(await self._call("egress.log", after=after))


class AsyncControlMethods(AsyncGroup):
    async def take(self, *, absence_s: float | None = None) -> types.ControlState:
        """Take control. Everyone else's input then gets `human_in_control`.

        Args:
            absence_s: Control goes back once the caller has been gone this long. Default: `30`.
        """
        return types.ControlState(await self._call("control.take", absence_s=absence_s))

    async def release(self) -> types.ControlState:
        """Hand control back, with no key held. For the holder and the token."""
        return types.ControlState(await self._call("control.release"))

    async def request(
        self,
        message: str,
        *,
        timeout_s: float | None = None,
    ) -> types.ControlRequestResult:
        """Ask for a person's help, and answer once one has had control and it is back.

        Args:
            message: What the person should do. Every viewer sees it.
            timeout_s: After this it fails with `timeout`. Default: `600`.
        """
        return types.ControlRequestResult(await self._call("control.request", message=message, timeout_s=timeout_s))

    async def get(self) -> types.ControlState:
        """Say whether a person has control, or is asked to take it."""
        return types.ControlState(await self._call("control.get"))


class AsyncBoxMethods(AsyncGroup):
    def spawn(
        self,
        command: str | None = None,
        *,
        argv: Sequence[str] | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: Literal["agent", "root"] | None = None,
        shell: str | None = None,
        stdin: str | None = None,
        data: bytes | str | None = None,
        merge: bool | None = None,
        pty: Sequence[int] | None = None,
        timeout_s: float | None = None,
        max_output: int | None = None,
        encoding: Literal["text", "base64"] | None = None,
    ) -> Opening[AsyncProcess]:
        """Start a long-running process. Leaving `with` kills it.

        Args:
            command: A command line for `bash -c`. Give this or `argv`.
            argv: A program and its arguments, with no shell.
            cwd: The working directory. Without it, the user's home.
            env: Variables, on top of the session's.
            user: Whom it runs as. Default: `'agent'`.
            shell: A named shell, which keeps its directory, variables and functions between calls.
            stdin: All of standard input, as text.
            data: The same as bytes, in place of `stdin`.
            merge: Send standard error to standard output. Default: `False`.
            pty: Give it a terminal of `[cols, rows]`.
            timeout_s: After this, all that it started is killed.
            max_output: Bytes of each stream that `exec.wait` returns. Default: `4194304`.
            encoding: Of the output that `exec.wait` returns. Default: `'text'`.
        """
        return self._spawn(command=command, argv=argv, cwd=cwd, env=env, user=user, shell=shell, stdin=stdin, data=data, merge=merge, pty=pty, timeout_s=timeout_s, max_output=max_output, encoding=encoding)

    def _spawn(self, **params: Any) -> Opening[AsyncProcess]:
        raise NotImplementedError

    async def get(self) -> types.SessionInfo:
        """Describe a session."""
        return types.SessionInfo(await self._call("session.get"))

    async def ticket(
        self,
        role: Literal["view", "control", "agent"],
        *,
        ttl_s: float | None = None,
    ) -> types.SessionTicketResult:
        """Make a credential for one session and one role.

        Args:
            role: What its holder may do.
            ttl_s: Seconds until it expires. Without it, it lasts as the session does.
        """
        return types.SessionTicketResult(await self._call("session.ticket", role=role, ttl_s=ttl_s))

    async def revoke(self, *, ticket: str | None = None, all: bool | None = None) -> None:
        """Take a ticket back. Its connections close, and it loses control.

        Args:
            ticket: From `session.ticket`, or from one of the session's URLs.
            all: Instead, every ticket that the session has given out. Default: `False`.
        """
        await self._call("session.revoke", ticket=ticket, all=all)

    async def extend(self, ttl_s: float) -> types.SessionExtendResult:
        """Move the end of a session, to later or to sooner.

        Args:
            ttl_s: Seconds from now until the session is destroyed.
        """
        return types.SessionExtendResult(await self._call("session.extend", ttl_s=ttl_s))

    async def pause(self) -> None:
        """Freeze a session, so that it uses no CPU. May be repeated."""
        await self._call("session.pause")

    async def resume(self) -> None:
        """Let a paused session go on where it stopped. May be repeated."""
        await self._call("session.resume")

    async def step(
        self,
        actions: Sequence[types.Action] | None = None,
        *,
        timeout_ms: int | None = None,
        expect_change: bool | None = None,
        shot: types.ShotOptions | bool | None = None,
    ) -> types.StepResult:
        """Act, wait for the screen to settle, and take a screenshot.

        Args:
            actions: All are checked before the first one runs.
            timeout_ms: How long to wait for the screen, after the last action. Default: `5000`.
            expect_change: Whether it settles only once something has changed. Default: `False`.
            shot: The options of `screen.shot`, or false for no picture.
        """
        return types.StepResult(await self._call("step", actions=actions, timeout_ms=timeout_ms, expect_change=expect_change, shot=shot))

    @cached_property
    def snapshot(self) -> AsyncSnapshotMethods:
        return AsyncSnapshotMethods(self._call)

    @cached_property
    def screen(self) -> AsyncScreenMethods:
        return AsyncScreenMethods(self._call)

    @cached_property
    def mouse(self) -> AsyncMouseMethods:
        return AsyncMouseMethods(self._call)

    @cached_property
    def keyboard(self) -> AsyncKeyboardMethods:
        return AsyncKeyboardMethods(self._call)

    @cached_property
    def clipboard(self) -> AsyncClipboardMethods:
        return AsyncClipboardMethods(self._call)

    @cached_property
    def window(self) -> AsyncWindowMethods:
        return AsyncWindowMethods(self._call)

    @cached_property
    def browser(self) -> AsyncBrowserMethods:
        return AsyncBrowserMethods(self._call)

    @cached_property
    def exec(self) -> AsyncExecMethods:
        return AsyncExecMethods(self._call)

    @cached_property
    def file(self) -> AsyncFileMethods:
        return AsyncFileMethods(self._call)

    @cached_property
    def port(self) -> AsyncPortMethods:
        return AsyncPortMethods(self._call)

    @cached_property
    def egress(self) -> AsyncEgressMethods:
        return AsyncEgressMethods(self._call)

    @cached_property
    def control(self) -> AsyncControlMethods:
        return AsyncControlMethods(self._call)


class AsyncDeskboxPoolMethods(AsyncGroup):
    async def set(self, size: int, *, like: types.SessionOptions | None = None) -> types.Pools:
        """Keep sessions warm, so that `session.create` answers at once. It does not wait for them.

        Args:
            size: How many to keep warm. 0 removes the pool.
            like: Parameters of `session.create`. Those that a claim adds are not kept.
        """
        return types.Pools(await self._call("pool.set", size=size, like=like))

    async def list(self) -> types.Pools:
        """Describe the pools of warm sessions."""
        return types.Pools(await self._call("pool.list"))


class AsyncDeskboxImageMethods(AsyncGroup):
    async def list(self) -> types.ImageListResult:
        """Describe the images in the store."""
        return types.ImageListResult(await self._call("image.list"))


class AsyncDeskboxSnapshotMethods(AsyncGroup):
    async def list(self) -> types.SnapshotListResult:
        """Describe the snapshots in the store."""
        return types.SnapshotListResult(await self._call("snapshot.list"))

    async def delete(self, name: str) -> None:
        """Remove a snapshot's name. Its files stay while a session or another snapshot needs them.

        Args:
            name: The snapshot's.
        """
        await self._call("snapshot.delete", name=name)


class AsyncDeskboxConsoleMethods(AsyncGroup):
    async def code(
        self,
        *,
        ttl_s: float | None = None,
        pass_ttl_s: float | None = None,
    ) -> types.ConsoleCodeResult:
        """Make a link that signs one tab in to the page of all sessions.

        Args:
            ttl_s: Seconds within which the code has to be used. Default: `60`.
            pass_ttl_s: Seconds for which the page then stays signed in. Default: `43200`.
        """
        return types.ConsoleCodeResult(await self._call("console.code", ttl_s=ttl_s, pass_ttl_s=pass_ttl_s))

    async def pass_(self) -> types.ConsolePassResult:
        """Trade a code, sent in place of the token, for a pass."""
        return types.ConsolePassResult(await self._call("console.pass"))


class AsyncDeskboxNodeMethods(AsyncGroup):
    async def get(self) -> types.NodeGetResult:
        """Say whether this manager serves or drains."""
        return types.NodeGetResult(await self._call("node.get"))

    async def drain(
        self,
        *,
        timeout_s: float | None = None,
        follow: bool | None = None,
    ) -> types.NodeGetResult:
        """Drain this manager: it refuses new sessions, and exits when the last one has ended. It answers at once, and may be repeated.

        Args:
            timeout_s: Seconds from now until it stops anyway, as on SIGTERM. Without it, an earlier deadline or `--drain-timeout` holds.
            follow: Whether to send this result again, as the notification `node.changed`, at each change. Default: `False`.
        """
        return types.NodeGetResult(await self._call("node.drain", timeout_s=timeout_s, follow=follow))

    async def undrain(self) -> types.NodeGetResult:
        """Call a drain off. May be repeated."""
        return types.NodeGetResult(await self._call("node.undrain"))


class AsyncDeskboxRpcMethods(AsyncGroup):
    async def discover(self) -> types.RpcDiscoverResult:
        """Describe every method, as an OpenRPC document."""
        return types.RpcDiscoverResult(await self._call("rpc.discover"))


class AsyncDeskboxMethods(AsyncGroup):
    def create(
        self,
        *,
        kind: Literal["desktop", "headless", "shell"] | None = None,
        width: int | None = None,
        height: int | None = None,
        url: str | None = None,
        image: str | None = None,
        snapshot: str | None = None,
        shares: Sequence[str] | None = None,
        allow: Sequence[str] | None = None,
        deny: Sequence[str] | None = None,
        ask: bool | None = None,
        upstream_proxy: str | None = None,
        secrets: Sequence[types.Secret] | None = None,
        locale: str | None = None,
        timezone: str | None = None,
        setup: str | None = None,
        setup_timeout_s: float | None = None,
        record: bool | None = None,
        record_mb: int | None = None,
        env: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        ttl_s: float | None = None,
        idle_s: float | None = None,
        memory_mb: int | None = None,
        disk_mb: int | None = None,
        cpus: float | None = None,
        pids: int | None = None,
        gpu: bool | None = None,
    ) -> Opening[AsyncBox]:
        """Create a session. One with a browser is ready when that has painted `url`. Leaving `with` destroys it.

        Args:
            kind: The screen of a `headless` session is exactly the page. A `shell` has no screen and no browser. Default: `'desktop'`.
            width: Of the screen, in pixels. Default: `1280`.
            height: Of the screen, in pixels. Default: `800`.
            url: What the browser opens. Without it, a blank page.
            image: An image, or `/usr` for the host's. Default the manager's.
            snapshot: A snapshot to start from. It brings its own image.
            shares: Names of the manager's shared folders, each at `/mnt/NAME`.
            allow: Egress rules. With none there is no network.
            deny: Egress rules that win over `allow`.
            ask: Once it is ready, hold a connection that no rule matches for `egress.answer`. Default: `False`.
            upstream_proxy: An HTTP proxy in place of the manager's. Never shown again.
            secrets: Credentials that the session uses, and never sees.
            locale: A language and a region, for the browser and for commands. Default: `'en-US'`.
            timezone: An IANA name, such as `Europe/Berlin`, for both too. Default: `'UTC'`.
            setup: A script that runs before `url` is opened.
            setup_timeout_s: How long `setup` may take. Default: `1800`.
            record: Whether to record its screen and events. Default: `False`.
            record_mb: MiB at which the recording stops. Default: `256`.
            env: Variables for commands. The browser does not get them.
            labels: Your own notes, which `session.list` can select by.
            ttl_s: Seconds until the session is destroyed. Default: `3600`.
            idle_s: Seconds without use after which it is too.
            memory_mb: Memory in MiB, with the files that are kept there. A browser needs 256. Default: `4096`.
            disk_mb: MiB for files, by default half the memory. Above two thirds they are on disk.
            cpus: How many CPUs' worth of time it may use. Default: `2`.
            pids: Processes and threads. A browser needs 256. Default: `2048`.
            gpu: Whether it gets the host's GPUs. Default: `False`.
        """
        return self._create(kind=kind, width=width, height=height, url=url, image=image, snapshot=snapshot, shares=shares, allow=allow, deny=deny, ask=ask, upstream_proxy=upstream_proxy, secrets=secrets, locale=locale, timezone=timezone, setup=setup, setup_timeout_s=setup_timeout_s, record=record, record_mb=record_mb, env=env, labels=labels, ttl_s=ttl_s, idle_s=idle_s, memory_mb=memory_mb, disk_mb=disk_mb, cpus=cpus, pids=pids, gpu=gpu)

    def _create(self, **params: Any) -> Opening[AsyncBox]:
        raise NotImplementedError

    async def list(self, *, labels: Mapping[str, str] | None = None) -> types.SessionListResult:
        """Describe the sessions that have not ended.

        Args:
            labels: Only the sessions that have all of these.
        """
        return types.SessionListResult(await self._call("session.list", labels=labels))

    @cached_property
    def pool(self) -> AsyncDeskboxPoolMethods:
        return AsyncDeskboxPoolMethods(self._call)

    @cached_property
    def image(self) -> AsyncDeskboxImageMethods:
        return AsyncDeskboxImageMethods(self._call)

    @cached_property
    def snapshot(self) -> AsyncDeskboxSnapshotMethods:
        return AsyncDeskboxSnapshotMethods(self._call)

    @cached_property
    def console(self) -> AsyncDeskboxConsoleMethods:
        return AsyncDeskboxConsoleMethods(self._call)

    @cached_property
    def node(self) -> AsyncDeskboxNodeMethods:
        return AsyncDeskboxNodeMethods(self._call)

    @cached_property
    def rpc(self) -> AsyncDeskboxRpcMethods:
        return AsyncDeskboxRpcMethods(self._call)
