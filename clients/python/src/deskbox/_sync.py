"""The synchronous client: the asynchronous one, run through the portal."""

from typing import Any

from deskbox._async import AsyncBox, AsyncDeskbox
from deskbox._portal import run


class Box:
    def __init__(self, inner: AsyncBox) -> None:
        self._inner = inner
        self.id = inner.id
        self.info = inner.info

    def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        return run(self._inner.call(method, **params))

    def destroy(self) -> None:
        run(self._inner.destroy())

    def close(self) -> None:
        run(self._inner.close())

    def __enter__(self) -> "Box":
        return self

    def __exit__(self, *exception: object) -> None:
        run(self._inner.__aexit__(*exception))


class Deskbox:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._inner = AsyncDeskbox(url, token)

    def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        return run(self._inner.call(method, **params))

    def create(self, **params: Any) -> Box:
        return Box(run(self._inner.create(**params), undo=AsyncBox.destroy))

    def session(self, id: str) -> Box:
        return Box(run(self._inner.session(id)))
