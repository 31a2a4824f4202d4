"""Opens WebSockets to the manager, waits for one that is restarting, and explains refusals."""

import asyncio
import copy
import json
import os
import ssl
import time
from collections.abc import Awaitable, Callable
from functools import cache

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from deskbox import errors
from deskbox._endpoint import Endpoint, Finder, Url

MESSAGE_MAX = 65 << 20  # The API's limit, and room for the frame around it.
OPEN_TIMEOUT_S = 30
CLOSE_TIMEOUT_S = 2
PING_INTERVAL_S = 20
PING_TIMEOUT_S = 60
RETRY_FIRST_S = 0.02
RETRY_MAX_S = 0.5
MANAGER_ROUTE = "/v1/rpc"


@cache
def default_tls(authorities: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authorities)
    except ssl.SSLError:
        raise errors.InvalidParams(
            f"DESKBOX_CA {authorities} holds no certificates in PEM form."
        ) from None
    except OSError as error:
        raise errors.InvalidParams(
            f"Cannot read DESKBOX_CA {authorities} ({error.strerror})."
        ) from None


def refusal(url: Url, status: int, body: bytes | bytearray) -> errors.DeskboxError:
    """The exception for an HTTP status that is not success."""
    if status == 401:
        return errors.Forbidden(
            f"The manager at {url.format()} refused the token or ticket; set DESKBOX_TOKEN to "
            "what the file `token` in its state directory holds, or get a new ticket."
        )
    try:
        return errors.from_json(json.loads(body)["error"])
    except (ValueError, LookupError, TypeError, AttributeError):
        if status in (502, 503, 504):
            return errors.NoManager(
                f"{url.format()} answered with HTTP {status}; check that the manager behind it "
                "is running."
            )
        return incompatible(url, f"HTTP {status}")


def incompatible(url: Url, sign: str) -> errors.Incompatible:
    return errors.Incompatible(
        f"{url.format()} does not serve version 1 of the deskbox API ({sign}); check the URL, "
        "and if the manager is newer than this package, install the package from its source."
    )


def unreachable(url: Url, error: Exception) -> errors.NoManager:
    advice = "start one with `deskbox serve`, or correct DESKBOX_URL"
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "name its certificate authority in DESKBOX_CA, or pass `ssl`"
    cause = str(error) or "it timed out"
    return errors.NoManager(f"Cannot reach a manager at {url.format()} ({cause}); {advice}.")


class Dialer:
    def __init__(self, finder: Finder, tls: ssl.SSLContext | None, reconnect_s: float) -> None:
        self._finder = finder
        self._tls = tls
        self._authorities = os.environ.get("DESKBOX_CA") or None
        self.reconnect_s = reconnect_s
        self._has_connected = False
        self._root = self
        self._on_connect: Callable[[], Awaitable[None]] | None = None

    def branch(self, on_connect: Callable[[], Awaitable[None]]) -> "Dialer":
        """A dialer that awaits `on_connect` before it hands over each connection."""
        branch = copy.copy(self)
        branch._on_connect = on_connect
        return branch

    def find(self) -> Endpoint:
        return self._finder.find()

    def tls(self, url: Url) -> ssl.SSLContext | None:
        return (self._tls or default_tls(self._authorities)) if url.tls else None

    async def dial(self, route: str, *, may_stall: bool = False) -> ClientConnection:
        """With `may_stall`, one end may stop reading for long, and pings then go unanswered."""
        websocket = await self._dial_patiently(route, may_stall)
        try:
            if self._on_connect:
                await self._on_connect()
        except BaseException:
            websocket.transport.abort()
            raise
        return websocket

    async def _dial_patiently(self, route: str, may_stall: bool) -> ClientConnection:
        deadline = time.monotonic() + (self.reconnect_s if self._root._has_connected else 0)
        delay = RETRY_FIRST_S
        while True:
            try:
                return await self._dial_once(route, may_stall)
            except errors.NoManager:
                if time.monotonic() + delay > deadline:
                    raise
            await asyncio.sleep(delay)
            delay = min(2 * delay, RETRY_MAX_S)

    async def _dial_once(self, route: str, may_stall: bool) -> ClientConnection:
        endpoint = self.find()
        url = endpoint.url
        try:
            websocket = await connect(
                url.format("ws") + route,
                additional_headers=endpoint.headers,
                ssl=self.tls(url),
                proxy=None if url.is_local else True,
                compression=None,
                max_size=MESSAGE_MAX,
                open_timeout=OPEN_TIMEOUT_S,
                close_timeout=CLOSE_TIMEOUT_S,
                ping_interval=PING_INTERVAL_S,
                ping_timeout=None if may_stall else PING_TIMEOUT_S,
            )
        except InvalidStatus as refused:
            status, body = refused.response.status_code, refused.response.body
        except (OSError, EOFError, asyncio.TimeoutError, WebSocketException) as error:
            raise unreachable(url, error) from None
        else:
            self._root._has_connected = True
            return websocket

        if "node" in (error_of_node := refusal(url, status, body)).data:
            raise error_of_node
        if status in (404, 410) and route == MANAGER_ROUTE:
            raise incompatible(url, f"HTTP {status}")
        if status in (404, 410) and not self._root._has_connected:
            # Is it the session that is missing, or the whole API?
            await (await self._dial_once(MANAGER_ROUTE, False)).close()
        raise refusal(url, status, body)
