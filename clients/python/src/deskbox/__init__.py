"""A client for deskbox: browsers and desktops in a sandbox.

with Deskbox().create(url="https://example.com", allow=["example.com"]) as box:
    box.screen.shot().save("page.png")
"""

from deskbox import actions, errors, types
from deskbox._async import AsyncBox, AsyncDeskbox
from deskbox._copy import Copied
from deskbox._events import AsyncEvents, Event
from deskbox._ports import AsyncExposure, AsyncForward
from deskbox._process import AsyncProcess, Output
from deskbox._sync import Box, Deskbox, Events, Process, Tunnel
from deskbox.errors import DeskboxError

__all__ = [
    "AsyncBox",
    "AsyncDeskbox",
    "AsyncEvents",
    "AsyncExposure",
    "AsyncForward",
    "AsyncProcess",
    "Box",
    "Copied",
    "Deskbox",
    "DeskboxError",
    "Event",
    "Events",
    "Output",
    "Process",
    "Tunnel",
    "actions",
    "errors",
    "types",
]
