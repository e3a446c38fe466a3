"""`ql up`"""

import json
import os
import shlex
import signal
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from qlcore.errors import Refused


def command(
    port: Annotated[
        int | None,
        Option(
            "--port", metavar="N", min=1, max=65535, help="Of the local server. Default: PREFECT_API_URL's, or 4200."
        ),
    ] = None,
    workers: Annotated[
        int | None, Option("--workers", metavar="N", min=0, help="In the GPU pool. Default: one a GPU, or else one.")
    ] = None,
    gpu_only: Annotated[bool, Option("--gpu-only", help="Only add this machine's GPUs to PREFECT_API_URL.")] = False,
    parameters: Annotated[
        list[str] | None,
        Option("--nightly", "-p", metavar="NAME=VALUE", help="A parameter of the nightly run. Switches it on."),
    ] = None,
    cron: Annotated[str | None, Option("--cron", metavar="TEXT", help='When it runs. Default: "0 2 * * *".')] = None,
    timezone: Annotated[str | None, Option("--timezone", metavar="NAME", help="Of --cron. Default: UTC.")] = None,
    env: Annotated[
        bool, Option("--env", help="Only print the export lines by which another shell reaches the server.")
    ] = False,
) -> None:
    """Start a local Prefect server, unless yours answers, with the deployments and workers. Ctrl-C stops them all."""
    from flows.local_server import DEFAULT_PORT, LocalServer, local_port
    from flows.server import answers, configured_api, use_password

    configured = configured_api()
    if env:
        _print_exports(port or local_port(configured))
        return
    if port and port != local_port(configured):
        configured = None
    url = os.environ["PREFECT_API_URL"] = configured or LocalServer.on(port or DEFAULT_PORT).url
    local = LocalServer.on(own_port) if (own_port := local_port(url)) else None

    from prefect.settings import get_current_settings, temporary_settings

    from flows import services
    from flows.deploy import CPU_POOL, GPU_POOL, Nightly, check_nightly, deploy
    from storage.errors import redact

    schedule = {name: value for name, value in (("cron", cron), ("timezone", timezone)) if value}
    nightly = Nightly(dict(map(_parameter, parameters or [])), schedule) if parameters or schedule else None
    if nightly and gpu_only:
        raise Refused("--gpu-only leaves the deployments as they are. Set the nightly run up where the server is.")
    if nightly:
        check_nightly(nightly)

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a hang-up is meant to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stopping.set())
    servers: list[services.Service] = []
    crew: list[services.Service] = []
    with temporary_settings({"api.url": url}), ExitStack() as stack:
        stack.callback(services.stop, servers)
        stack.callback(services.stop, crew)
        # Workers run whatever their server tells them to, so one that merely has the port is never joined.
        if not (local and local.is_running):
            if configured and answers():
                local = None
            elif gpu_only or not local:
                raise Refused(f"The Prefect server at {redact(url)} does not answer. Check PREFECT_API_URL.")
            else:
                if chosen := get_current_settings().server.api.auth_string:
                    local = replace(local, password=chosen.get_secret_value())
                servers.append(services.Server(local))
        if local:
            os.environ["PREFECT_API_AUTH_STRING"] = local.password
            use_password(local.password)
        environments = services.gpu_environments(workers)
        while not answers():
            if stopping.wait(0.5):
                return
            if any(server.has_ended() for server in servers):
                raise Refused("The Prefect server did not start. Its own message is above.")
        if not gpu_only:
            deploy(nightly)
            crew.append(services.start_worker(CPU_POOL, 0, services.PARENTS, {}))
        crew += [services.start_worker(GPU_POOL, index, 1, own) for index, own in enumerate(environments)]
        option = f" --port {local.port}" if local and local.port != DEFAULT_PORT else ""
        exports = f'eval "$(ql up --env{option})"  # sets the address and the password'
        print(
            f"Ready, with {len(environments)} in the GPU pool, at {redact(url)}. In another shell:\n"
            f"  {exports if local else f'export PREFECT_API_URL={redact(url)}'}\n"
            "  prefect deployment run ql-edit/batch -p manifest=URL -p store=URL --watch",
            flush=True,
        )
        while not stopping.wait(5):
            for service in servers + crew:
                service.revive()


def _print_exports(port: int | None) -> None:
    """Without a port, for the server that is running."""
    from flows.local_server import DEFAULT_PORT, LocalServer

    running = [server.port for server in LocalServer.running()]
    server = LocalServer.on(port or (DEFAULT_PORT if DEFAULT_PORT in running or not running else running[0]))
    if server.port not in running:
        server.save()
        print(f"No `ql up` is running on port {server.port}. These lines will hold once one is.", file=sys.stderr)
    print(f"export PREFECT_API_URL={server.url}\nexport PREFECT_API_AUTH_STRING={shlex.quote(server.password)}")


def _parameter(assignment: str) -> tuple[str, Any]:
    """As `prefect deployment run -p` reads it: JSON, or else text."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise Refused(f"Cannot read the parameter {name!r}. Write it as in min_success=90.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
