"""The password of the server that `ql up` runs, in a file that only its owner can read."""

import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import psutil
from pydantic import TypeAdapter

DEFAULT_PORT = 4200


@dataclass(frozen=True)
class LocalServer:
    """One for each port and Prefect home. The password lasts, so a shell's exports outlive a restart."""

    port: int
    password: str
    process: tuple[int, float] | None = None
    """The id and start time of the process that last served the port."""

    @classmethod
    def on(cls, port: int) -> Self:
        """The one that was saved, or else a new one."""
        with suppress(FileNotFoundError, ValueError):
            return TypeAdapter(cls).validate_json((_folder() / f"{port}.json").read_bytes())
        return cls(port, new_password())

    @classmethod
    def running(cls) -> list[Self]:
        ports = sorted(int(path.stem) for path in _folder().glob("*.json") if path.stem.isdecimal())
        return [server for server in map(cls.on, ports) if server.is_running]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/api"

    @property
    def is_running(self) -> bool:
        """While it is not, anyone may have the port, and must not be sent the password."""
        with suppress(psutil.NoSuchProcess):
            if self.process and (found := psutil.Process(self.process[0])).status() != psutil.STATUS_ZOMBIE:
                # The start time is worked out from that of the boot, which moves when the clock is set.
                return abs(found.create_time() - self.process[1]) < 60
        return False

    def save(self, pid: int | None = None) -> None:
        saved = replace(self, process=(pid, psutil.Process(pid).create_time())) if pid else self
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        # Such a file is made with mode 600.
        with tempfile.NamedTemporaryFile(dir=_folder(), delete=False) as file:
            file.write(TypeAdapter(LocalServer).dump_json(saved))
        Path(file.name).replace(_folder() / f"{self.port}.json")


def new_password() -> str:
    """In the form of PREFECT_API_AUTH_STRING."""
    return f"ql:{secrets.token_hex(16)}"


def server_environment(port: int, password: str) -> dict[str, str]:
    """What makes a Prefect server ask for the password, and tell browsers that only its own pages may call it."""
    origins = f"http://127.0.0.1:{port},http://localhost:{port}"
    return {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origins,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origins,
    }


def local_port(url: str | None) -> int | None:
    """The port of a URL on this machine's loopback."""
    address = urlsplit(url or "")
    return address.port if address.hostname in ("127.0.0.1", "localhost") else None


def _folder() -> Path:
    from prefect.settings import get_current_settings

    return get_current_settings().home / "ql-edit"
