"""The actions of a step, such as `mouse.click(640, 400)`."""

# `make docs` writes this file from the manager's method table.
# ruff: noqa: E501, I001
# fmt: off

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from deskbox import types


def _action(method: str, /, **params: Any) -> types.Action:
    return {"method": method, "params": {k: v for k, v in params.items() if v is not None}}


def wait(ms: int) -> types.Action:
    """Do nothing for that long."""
    return _action("wait", ms=ms)


class _Mouse:
    def move(self, x: int, y: int, *, modifiers: str | None = None) -> types.Action:
        """Move the pointer.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        return _action("mouse.move", x=x, y=y, modifiers=modifiers)

    def position(self) -> types.Action:
        """Say where the pointer is."""
        return _action("mouse.position")

    def click(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
        count: int | None = None,
        modifiers: str | None = None,
    ) -> types.Action:
        """Click at a point, or where the pointer is.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: Which button. Default: `'left'`.
            count: 2 is a double click. Default: `1`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        return _action("mouse.click", x=x, y=y, button=button, count=count, modifiers=modifiers)

    def down(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
    ) -> types.Action:
        """Press a button, and leave it down.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: Which button. Default: `'left'`.
        """
        return _action("mouse.down", x=x, y=y, button=button)

    def up(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
    ) -> types.Action:
        """Release a button.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: Which button. Default: `'left'`.
        """
        return _action("mouse.up", x=x, y=y, button=button)

    def drag(
        self,
        path: Sequence[Sequence[int]],
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
        modifiers: str | None = None,
    ) -> types.Action:
        """Press a button, move along a path, and release it.

        Args:
            path: Points `[x, y]`, from the press to the release.
            button: Which button. Default: `'left'`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        return _action("mouse.drag", path=path, button=button, modifiers=modifiers)

    def scroll(
        self,
        x: int | None = None,
        y: int | None = None,
        *,
        dx: int | None = None,
        dy: int | None = None,
        unit: Literal["notch", "pixel"] | None = None,
        modifiers: str | None = None,
    ) -> types.Action:
        """Turn the wheel at a point, or where the pointer is.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            dx: How far to the right; negative for left. Default: `0`.
            dy: How far down; negative for up. Default: `0`.
            unit: A notch of the wheel is 120 pixels. At most 1,000 notches each way. Default: `'notch'`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
        """
        return _action("mouse.scroll", x=x, y=y, dx=dx, dy=dy, unit=unit, modifiers=modifiers)


class _Keyboard:
    def type(self, text: str, *, delay_ms: int | None = None) -> types.Action:
        """Type text, as real key events.

        Args:
            text: Any Unicode. Newlines and tabs are those keys.
            delay_ms: The pause between characters. Default: `0`.
        """
        return _action("keyboard.type", text=text, delay_ms=delay_ms)

    def press(
        self,
        keys: str,
        *,
        repeat: int | None = None,
        hold_ms: int | None = None,
    ) -> types.Action:
        """Press and release keys.

        Args:
            keys: A chord such as `ctrl+shift+t`, or several with spaces between.
            repeat: How many times. Default: `1`.
            hold_ms: How long each chord stays down.
        """
        return _action("keyboard.press", keys=keys, repeat=repeat, hold_ms=hold_ms)

    def down(self, key: str) -> types.Action:
        """Press a key, and leave it down.

        Args:
            key: A key such as `shift`, or a chord.
        """
        return _action("keyboard.down", key=key)

    def up(self, key: str) -> types.Action:
        """Release a key.

        Args:
            key: A key such as `shift`, or a chord.
        """
        return _action("keyboard.up", key=key)


class _Clipboard:
    def get(self) -> types.Action:
        """Read the text on the clipboard."""
        return _action("clipboard.get")

    def set(self, text: str) -> types.Action:
        """Put text on the clipboard.

        Args:
            text: Any Unicode.
        """
        return _action("clipboard.set", text=text)


class _Window:
    def list(self) -> types.Action:
        """List the windows."""
        return _action("window.list")

    def focus(self, id: int) -> types.Action:
        """Raise a window, and send keys to it.

        Args:
            id: From `window.list`.
        """
        return _action("window.focus", id=id)

    def close(self, id: int) -> types.Action:
        """Close a window, as its close button does.

        Args:
            id: From `window.list`.
        """
        return _action("window.close", id=id)


class _Browser:
    def navigate(
        self,
        url: str | None = None,
        *,
        back: bool | None = None,
        forward: bool | None = None,
        reload: bool | None = None,
        stop: bool | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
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
        return _action("browser.navigate", url=url, back=back, forward=forward, reload=reload, stop=stop, tab=tab, timeout_ms=timeout_ms)

    def tabs(self, *, tab: str | None = None, timeout_ms: int | None = None) -> types.Action:
        """List the tabs.

        Args:
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.tabs", tab=tab, timeout_ms=timeout_ms)

    def open(self, url: str | None = None, *, timeout_ms: int | None = None) -> types.Action:
        """Open a new tab in front, and answer once its page has loaded.

        Args:
            url: A URL, a bare host name, or a file's path.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.open", url=url, timeout_ms=timeout_ms)

    def switch(self, tab: str, *, timeout_ms: int | None = None) -> types.Action:
        """Bring a tab and its window to the front.

        Args:
            tab: Such as `tab_3`.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.switch", tab=tab, timeout_ms=timeout_ms)

    def close(self, *, tab: str | None = None, timeout_ms: int | None = None) -> types.Action:
        """Close a tab, without asking its page. A blank one replaces the last.

        Args:
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.close", tab=tab, timeout_ms=timeout_ms)

    def dialog(
        self,
        accept: bool,
        *,
        text: str | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Answer a page's alert, confirm, prompt or question before leaving.

        Args:
            accept: True for OK or Leave, and false for Cancel.
            text: For a prompt. Without it, what the prompt offers.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.dialog", accept=accept, text=text, tab=tab, timeout_ms=timeout_ms)

    def restart(self, *, timeout_ms: int | None = None) -> types.Action:
        """Start the browser anew on its profile, with its tabs under new ids.

        Args:
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.restart", timeout_ms=timeout_ms)

    def eval(
        self,
        expression: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Run JavaScript in the page's own world.

        Args:
            expression: JavaScript, as the console takes it.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.eval", expression=expression, tab=tab, timeout_ms=timeout_ms)

    def shot(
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
    ) -> types.Action:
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
        return _action("browser.shot", format=format, quality=quality, region=region, fit=fit, cursor=cursor, compact=compact, full_page=full_page, tab=tab, timeout_ms=timeout_ms)

    def pdf(
        self,
        *,
        paper: Literal["letter", "a4"] | None = None,
        landscape: bool | None = None,
        pages: str | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Print a page as a PDF.

        Args:
            paper: Unless the page's style has a size. Default: `'letter'`.
            landscape: Whether the paper lies sideways. Default: `False`.
            pages: Such as `1-3,5`. Without it, all.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.pdf", paper=paper, landscape=landscape, pages=pages, tab=tab, timeout_ms=timeout_ms)

    def console(
        self,
        *,
        after: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Read a tab's console: messages, exceptions and the browser's remarks.

        Args:
            after: Only entries with a greater `seq`. Default: `0`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.console", after=after, tab=tab, timeout_ms=timeout_ms)

    def network(
        self,
        *,
        after: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """List the requests that a tab has made.

        Args:
            after: Only entries with a greater `seq`. Default: `0`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.network", after=after, tab=tab, timeout_ms=timeout_ms)

    def read(
        self,
        *,
        filter: Literal["interactive", "all"] | None = None,
        ref: str | None = None,
        depth: int | None = None,
        offset: int | None = None,
        max_chars: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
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
        return _action("browser.read", filter=filter, ref=ref, depth=depth, offset=offset, max_chars=max_chars, tab=tab, timeout_ms=timeout_ms)

    def find(
        self,
        query: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Find the elements that a few words describe.

        Args:
            query: A few words, such as `search button`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.find", query=query, tab=tab, timeout_ms=timeout_ms)

    def text(
        self,
        *,
        offset: int | None = None,
        max_chars: int | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Read the text of the whole page.

        Args:
            offset: The `next_offset` of an answer that was cut. Default: `0`.
            max_chars: The longest that `text` may be. Default: `50000`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.text", offset=offset, max_chars=max_chars, tab=tab, timeout_ms=timeout_ms)

    def click(
        self,
        ref: str,
        *,
        button: Literal["left", "middle", "right", "back", "forward"] | None = None,
        count: int | None = None,
        modifiers: str | None = None,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Scroll an element into view, and click it.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            button: Which button. Default: `'left'`.
            count: 2 is a double click. Default: `1`.
            modifiers: Keys to hold meanwhile, such as `ctrl+shift`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.click", ref=ref, button=button, count=count, modifiers=modifiers, tab=tab, timeout_ms=timeout_ms)

    def hover(
        self,
        ref: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Scroll an element into view, and move the page's pointer onto it.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.hover", ref=ref, tab=tab, timeout_ms=timeout_ms)

    def scroll_to(
        self,
        ref: str,
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Scroll an element to the middle of the view.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.scroll_to", ref=ref, tab=tab, timeout_ms=timeout_ms)

    def fill(
        self,
        ref: str,
        value: str | float | bool | Sequence[str],
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Set the value of a field, a select, a check box or an editable element.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            value: A string, a number or a boolean. For a select that takes several, also a list of strings.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.fill", ref=ref, value=value, tab=tab, timeout_ms=timeout_ms)

    def upload(
        self,
        ref: str,
        paths: Sequence[str],
        *,
        tab: str | None = None,
        timeout_ms: int | None = None,
    ) -> types.Action:
        """Give files to a file input, or to the button that opens one.

        Args:
            ref: Such as `ref_7`, from `browser.read` or `browser.find`.
            paths: Of files in the session.
            tab: Such as `tab_3`. Without it, the active tab.
            timeout_ms: How long it may take. Default: `30000`.
        """
        return _action("browser.upload", ref=ref, paths=paths, tab=tab, timeout_ms=timeout_ms)

    def downloads(self, *, after: int | None = None, tab: Any | None = None) -> types.Action:
        """List the browser's downloads.

        Args:
            after: Only the entries past this `seq`. Default: `0`.
            tab: Ignored: the list is that of the whole browser.
        """
        return _action("browser.downloads", after=after, tab=tab)


mouse = _Mouse()
keyboard = _Keyboard()
clipboard = _Clipboard()
window = _Window()
browser = _Browser()
