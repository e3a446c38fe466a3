"""`ql up`"""

import json
import os
import signal
import threading
from contextlib import ExitStack
from typing import Annotated, Any
from urllib.parse import urlsplit

from typer import Option

from qlcore.errors import Refused

DEFAULT_PORT = 4200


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
) -> None:
    """Start a local Prefect server, unless one answers, with the deployments and workers. Ctrl-C stops them all."""
    from flows.server import answers, configured_api

    configured = configured_api()
    url = configured if configured and not port else f"http://127.0.0.1:{port or DEFAULT_PORT}/api"
    os.environ["PREFECT_API_URL"] = url

    from prefect.settings import temporary_settings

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
        if not answers():
            address = urlsplit(url)
            if gpu_only or address.hostname not in ("127.0.0.1", "localhost") or not address.port:
                raise Refused(f"The Prefect server at {redact(url)} does not answer. Check PREFECT_API_URL.")
            servers.append(services.start_server(address.port))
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
        print(
            f"Ready, with {len(environments)} in the GPU pool. In another shell:\n"
            f"  export PREFECT_API_URL={redact(url)}\n"
            "  prefect deployment run ql-edit/batch -p manifest=URL -p store=URL --watch",
            flush=True,
        )
        while not stopping.wait(5):
            for service in servers + crew:
                service.revive()


def _parameter(assignment: str) -> tuple[str, Any]:
    """As `prefect deployment run -p` reads it: JSON, or else text."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise Refused(f"Cannot read the parameter {name!r}. Write it as in min_success=90.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
