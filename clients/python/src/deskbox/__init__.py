"""A client for deskbox: browsers and desktops in a sandbox."""

from deskbox._async import AsyncBox, AsyncDeskbox
from deskbox._sync import Box, Deskbox
from deskbox.errors import DeskboxError

__all__ = ["AsyncBox", "AsyncDeskbox", "Box", "Deskbox", "DeskboxError"]
