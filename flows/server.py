"""Which Prefect server a command uses: the configured one, or else one of its own."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from flows.local_server import LocalServer, local_port, new_password, server_environment
from qlcore.errors import Refused
from storage.errors import redact

NO_ANALYTICS = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}


def configured_api() -> str | None:
    """The server that the environment or the Prefect profile names. The first import of Prefect belongs here.

    If it is one that `ql up` runs for this user, Prefect's clients are given its password.
    """
    os.environ.update(NO_ANALYTICS)
    # A company's proxy cannot reach this machine's loopback.
    if (direct := os.getenv("no_proxy") or os.getenv("NO_PROXY") or "localhost") != "*":
        os.environ["no_proxy"] = f"{direct},127.0.0.1"
    from prefect.settings import get_current_settings

    url = get_current_settings().api.url
    if (port := local_port(url)) and (server := LocalServer.on(port)).is_running:
        use_password(server.password)
    return url


def use_password(password: str) -> None:
    from prefect.settings import get_current_settings
    from pydantic import SecretStr

    get_current_settings().api.auth_string = SecretStr(password)


def answers() -> bool:
    """Whether the configured server is there. Raises Refused if it is, and does not let us in."""
    import httpx
    from prefect import get_client
    from prefect.settings import get_current_settings, temporary_settings

    try:
        with temporary_settings({"client.max_retries": 0}), get_client({"timeout": 20}, True) as client:
            return client.hello().is_success
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.UNAUTHORIZED:
            raise Refused(
                f"The Prefect server at {redact(str(get_current_settings().api.url))} wants its password. "
                "Set PREFECT_API_AUTH_STRING: `ql up --env` prints it for whoever runs `ql up`."
            ) from None
        return False


@contextmanager
def prefect_server(meanwhile: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Within this, flows can be called. `meanwhile` is called first, while a server of our own gets ready."""
    # The flow's parameters may hold signed URLs, and other users of the machine can reach the port.
    password = new_password()
    with ExitStack() as stack:
        # Started before the profile is known, since importing Prefect to read it takes seconds too.
        own = None if os.environ.get("PREFECT_API_URL") else stack.enter_context(_scratch_server(password))
        meanwhile()
        if url := configured_api():
            stack.close()
            if not answers():
                raise Refused(
                    f"The Prefect server at {redact(url)} does not answer. "
                    "Start it, or unset PREFECT_API_URL to run without one."
                )
        else:
            stack.enter_context(_connected(own, password))
        yield


@contextmanager
def _connected(url: str | None, password: str) -> Iterator[None]:
    from prefect.events.worker import EventsWorker
    from prefect.settings import temporary_settings

    with temporary_settings(
        # The first request waits for the server to start, and nobody will look at the logs there.
        {"api.url": url, "api.auth_string": password, "api.request_timeout": 300, "logging.to_api.enabled": False}
    ):
        try:
            yield
        finally:
            # Left to the exit, this would try again and again to reach a server that is gone.
            EventsWorker.drain_all(timeout=5)


@contextmanager
def _scratch_server(password: str) -> Iterator[str]:
    """Gives its URL at once. Requests wait in the socket's queue until it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = listening.getsockname()[1]
        process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("scratch_server.py"), str(listening.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listening.fileno()],
            env={**os.environ, **NO_ANALYTICS, **server_environment(port, password)},
            # Ctrl-C must leave it running, to record the end of the flow.
            start_new_session=True,
        )
    with process:
        yield f"http://127.0.0.1:{port}/api"
