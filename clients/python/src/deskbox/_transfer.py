"""Streams one large file through the files route, on a thread."""

import asyncio
import base64
import contextlib
import os
import socket
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import BinaryIO
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from deskbox import errors
from deskbox._dialer import Dialer, refusal

CHUNK_SIZE = 1 << 20
ERROR_BODY_MAX = 64 << 10
SILENCE_MAX_S = 90  # The manager gives up first, after 60.


def connection_to(dialer: Dialer) -> HTTPConnection:
    url = dialer.find().url
    host, tls = url.host.strip("[]"), dialer.tls(url)
    proxy = None
    if not url.is_local and not proxy_bypass(f"{host}:{url.port}"):
        proxies = getproxies()
        proxy = proxies.get("https") or (None if url.tls else proxies.get("http"))
    via = urlsplit(proxy) if proxy else None
    address = (via.hostname or "", via.port or 80) if via else (host, url.port)
    connection = (
        HTTPSConnection(*address, timeout=SILENCE_MAX_S, context=tls)
        if tls
        else HTTPConnection(*address, timeout=SILENCE_MAX_S)
    )
    if via:
        login = base64.b64encode(unquote(f"{via.username}:{via.password}").encode()).decode()
        headers = {"Proxy-Authorization": f"Basic {login}"} if via.username else {}
        connection.set_tunnel(host, url.port, headers)
    return connection


class Transfer:
    def __init__(self, dialer: Dialer, route: str, path: bytes) -> None:
        self._endpoint = dialer.find()
        self._connection = connection_to(dialer)
        self._target = f"{self._endpoint.url.prefix}{route}/files?path={quote(path)}"
        self._name = repr(os.fsdecode(path))
        self._socket: socket.socket | None = None
        self._is_cancelled = False

    async def get(self, write: Callable[[bytes], object]) -> None:
        await self._run(lambda: self._get(write))

    async def put(self, file: BinaryIO, size: int, mode: int) -> None:
        await self._run(lambda: self._put(file, size, mode))

    async def _run(self, work: Callable[[], None]) -> None:
        """However it ends, the thread has let go of the caller's file by then."""
        thread = asyncio.get_running_loop().run_in_executor(None, work)
        try:
            await asyncio.shield(thread)
        except asyncio.CancelledError:
            self._is_cancelled = True
            if self._socket:
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
            await asyncio.gather(thread, return_exceptions=True)
            raise
        finally:
            self._connection.close()

    def _loss(self, cause: object) -> errors.ConnectionLost:
        return errors.ConnectionLost(f"The copy of {self._name} broke off ({cause}); repeat it.")

    def _request(self, verb: str, query: str, headers: dict[str, str]) -> None:
        try:
            self._connection.request(
                verb, self._target + query, headers=self._endpoint.headers | headers
            )
        except OSError as error:
            raise self._loss(error) from None
        self._socket = self._connection.sock
        if self._is_cancelled:
            raise self._loss("it was cancelled")

    def _response(self) -> HTTPResponse:
        try:
            response = self._connection.getresponse()
            if response.status == 200:
                return response
            with response:
                raise refusal(self._endpoint.url, response.status, response.read(ERROR_BODY_MAX))
        except (OSError, HTTPException) as error:
            raise self._loss(error) from None

    def _get(self, write: Callable[[bytes], object]) -> None:
        self._request("GET", "", {})
        with self._response() as response:
            while chunk := self._read(response):
                write(chunk)
            if response.length:
                raise self._loss("the file shrank, or the session ended")

    def _read(self, response: HTTPResponse) -> bytes:
        try:
            return response.read(CHUNK_SIZE)
        except (OSError, HTTPException) as error:
            raise self._loss(error) from None

    def _put(self, file: BinaryIO, size: int, mode: int) -> None:
        self._request("PUT", f"&mode={mode:o}", {"Content-Length": str(size)})
        while size > 0:
            if not (chunk := file.read(min(size, CHUNK_SIZE))):
                raise self._loss("the file shrank")
            try:
                self._connection.send(chunk)
            except OSError:
                break  # The manager has refused it, and its answer says why.
            size -= len(chunk)
        self._response().close()
