"""The client. The synchronous one only passes its calls on to this."""

import contextlib
import os
import ssl
from typing import Any
from urllib.parse import quote

from deskbox import errors
from deskbox._channel import Channel
from deskbox._dialer import MANAGER_ROUTE, Dialer
from deskbox._endpoint import Finder

RECONNECT_S = 15.0


class AsyncBox:
    """A session. Leaving `async with` destroys it, unless it was only joined."""

    def __init__(self, dialer: Dialer, info: dict[str, Any], *, owned: bool) -> None:
        self.id: str = info["id"]
        self.info = info
        self._dialer = dialer
        self._owned = owned
        self._route = f"/v1/sessions/{quote(self.id, safe='')}"
        self._channel = Channel(dialer, f"{self._route}/rpc")

    async def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        """Calls any method of the API. `data` is bytes, both ways."""
        result = await self._channel.call(method, params)
        if method in ("file.read",):
            result.setdefault("data", b"")
        elif method == "session.get":
            self.info.update(result)
        elif method == "screen.resize":
            self.info.update(width=params["width"], height=params["height"])
        return result

    async def destroy(self) -> None:
        """Ends the session. It is no error if it has ended already."""
        try:
            with contextlib.suppress(errors.SessionEnded, errors.NotFound):
                await self.call("session.destroy")
        finally:
            await self.close()

    async def close(self) -> None:
        """Hangs up, and leaves the session running."""
        await self._channel.close()

    async def __aenter__(self) -> "AsyncBox":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await (self.destroy() if self._owned else self.close())


class AsyncDeskbox:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        state_dir: str | os.PathLike[str] | None = None,
        ssl: ssl.SSLContext | None = None,
        reconnect_s: float = RECONNECT_S,
    ) -> None:
        self._dialer = Dialer(Finder(url, token, state_dir), ssl, reconnect_s)

    async def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        channel = Channel(self._dialer, MANAGER_ROUTE)
        try:
            return await channel.call(method, params)
        finally:
            await channel.close()

    async def create(self, **params: Any) -> AsyncBox:
        return AsyncBox(self._dialer, await self.call("session.create", **params), owned=True)

    async def session(self, id: str) -> AsyncBox:
        box = AsyncBox(self._dialer, {"id": id}, owned=False)
        await box.call("session.get")
        return box
