"""Finds the manager, by the same rules as the command line."""

import ipaddress
import os
import re
import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path

from deskbox.errors import InvalidParams, NoManager, PermissionDenied

SYSTEM_STATE_DIR = Path("/var/lib/deskbox")
STATE_FILE_MAX = 4096
URL = re.compile(
    r"(?:http|ws)(?P<tls>s?)://(?P<host>[\w.-]+|\[[\da-fA-F:.]+\])(?::(?P<port>\d{1,5}))?"
    r"(?P<prefix>/[\w.~%/-]*)?",
    re.ASCII,
)
FLOCK = struct.Struct("hhqqi4x")


@dataclass(frozen=True)
class Url:
    tls: bool
    host: str
    port: int
    prefix: str

    def format(self, scheme: str = "http") -> str:
        return f"{scheme}{'s' * self.tls}://{self.host}:{self.port}{self.prefix}"

    @property
    def is_local(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host.strip("[]"))
        except ValueError:
            return self.host.rstrip(".").rpartition(".")[2] == "localhost"
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified


@dataclass(frozen=True)
class Endpoint:
    url: Url
    token: str = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


def parse_url(text: str, source: str) -> Url:
    """A bad URL is not quoted: it may be a watch URL, with a ticket in it."""
    if match := URL.fullmatch(text):
        port = int(match["port"] or (443 if match["tls"] else 80))
        if 0 < port < 65536:
            prefix = (match["prefix"] or "").rstrip("/")
            return Url(bool(match["tls"]), match["host"].lower(), port, prefix)
    raise InvalidParams(f"{source} does not hold a manager's URL, such as http://127.0.0.1:7700.")


def parse_token(text: str, source: str) -> str:
    """The token goes in a header, where a space or a line break would change its meaning."""
    if not re.fullmatch("[!-~]+", text):
        raise InvalidParams(
            f"{source} does not hold a token, which is one word of printable ASCII."
        )
    return text


def read_line(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.readline(STATE_FILE_MAX).rstrip(b"\n").decode(errors="replace")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise PermissionDenied(
            f"Cannot read {path} ({error.strerror}); run this as the user who started the "
            "manager, or set DESKBOX_URL and DESKBOX_TOKEN."
        ) from None


def is_held_by_manager(url_path: Path) -> bool:
    """A manager that crashed has left its URL behind, and anybody may have that port by now."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with url_path.open("rb") as file:
            lock = fcntl.fcntl(file, fcntl.F_OFD_GETLK, FLOCK.pack(fcntl.F_RDLCK, 0, 0, 0, 0))
    except OSError:
        return False
    return bool(FLOCK.unpack(lock)[0] == fcntl.F_WRLCK)


def usual_directories() -> list[Path]:
    for variable, below in ("XDG_STATE_HOME", "deskbox"), ("HOME", ".local/state/deskbox"):
        if (base := os.environ.get(variable, "")).startswith("/"):
            return [Path(base, below), SYSTEM_STATE_DIR]
    return [SYSTEM_STATE_DIR]


def setting(argument: str | None, name: str) -> tuple[str | None, str]:
    """An empty argument is refused later: it must not fall back on the local manager's token."""
    variable = f"DESKBOX_{name.upper()}"
    if argument is not None:
        return argument, f"`{name}`"
    return os.environ.get(variable) or None, variable


class Finder:
    """Reads the environment once, and the state directory at every connection."""

    def __init__(
        self, url: str | None, token: str | None, state_dir: str | os.PathLike[str] | None
    ) -> None:
        url, url_source = setting(url, "url")
        token, token_source = setting(token, "token")
        self._url = None if url is None else parse_url(url, url_source)
        self._token = None if token is None else parse_token(token, token_source)
        state_dir = state_dir or os.environ.get("DESKBOX_STATE_DIR")
        self._state_dir = Path(state_dir).absolute() if state_dir else None
        self._usual = usual_directories()

    def find(self) -> Endpoint:
        if self._url and self._token:
            return Endpoint(self._url, self._token)
        for directory in [self._state_dir] if self._state_dir else self._usual:
            if endpoint := self._try(directory):
                # Sessions outlast their manager, and the next one will be in the same place.
                self._state_dir = directory
                return endpoint
        raise NoManager(self._advice())

    def _try(self, directory: Path) -> Endpoint | None:
        url_path, token_path = directory / "url", directory / "token"
        line = read_line(url_path)
        if not line or not is_held_by_manager(url_path):
            return None
        url = parse_url(line, str(url_path))
        if self._url and self._url != url:
            return None
        return Endpoint(url, self._token or parse_token(read_line(token_path), str(token_path)))

    def _advice(self) -> str:
        if self._url:
            return (
                f"No local manager has the URL {self._url.format()}, so its token is not known; "
                "pass `token` or set DESKBOX_TOKEN too."
            )
        if self._state_dir:
            return (
                f"No manager is running in {self._state_dir}; start one with "
                f"`deskbox serve --state-dir {self._state_dir}`."
            )
        return (
            "No manager is running; start one with `deskbox serve`, or set DESKBOX_URL and "
            "DESKBOX_TOKEN."
        )
