"""The long-lived processes of `ql up`."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress

import psutil

from flows.local_server import LocalServer, server_environment
from qlcore.errors import Refused

STOP_SECONDS = 20
PARENTS = 8
"""Runs that the CPU pool's worker takes at a time. They mostly wait."""

log = logging.getLogger(__name__)


class Service:
    """A `prefect` command that runs until it is stopped."""

    def __init__(
        self, name: str, arguments: Iterable[str], environment: Mapping[str, str], *, quiet: bool = False
    ) -> None:
        self.name = name
        self._command = [sys.executable, "-P", "-m", "prefect", "--no-prompt", *arguments]
        self._environment = {**os.environ, **environment}
        self._quiet = quiet
        self._start()

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def revive(self) -> None:
        if self.has_ended():
            log.warning("The %s ended with status %d. Starting it again.", self.name, self.process.returncode)
            self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if self._quiet else None,
            # Ctrl-C must not reach the server before the workers have reported to it.
            start_new_session=True,
        )


class Server(Service):
    """A Prefect server on loopback that asks for a password."""

    def __init__(self, local: LocalServer) -> None:
        self._local = local
        try:
            socket.create_server(("127.0.0.1", local.port)).close()
        except OSError as error:
            raise Refused(
                f"Cannot listen on port {local.port} ({os.strerror(error.errno or 0)}). Stop what is there, such as an "
                "earlier release's `ql up`, or name another port with --port. To use a Prefect server that is running "
                "already, set PREFECT_API_URL."
            ) from None
        arguments = ["server", "start", "--host", "127.0.0.1", "--port", str(local.port)]
        super().__init__("server", arguments, server_environment(local.port, local.password), quiet=True)

    def _start(self) -> None:
        super()._start()
        self._local.save(self.process.pid)


def start_worker(pool: str, number: int, limit: int, environment: Mapping[str, str]) -> Service:
    name = f"{socket.gethostname()}-{pool}-{number}"
    arguments = ["worker", "start", "--pool", pool, "--name", name, "--limit", str(limit)]
    polling = {"PREFECT_WORKER_QUERY_SECONDS": os.environ.get("PREFECT_WORKER_QUERY_SECONDS", "3")}
    return Service(f"worker {name}", arguments, {**polling, **environment})


def gpu_environments(workers: int | None) -> list[dict[str, str]]:
    """What gives each worker its own GPU, or else its share of the cores. By default there is one a GPU."""
    import torch

    count = torch.cuda.device_count()
    workers = max(count, 1) if workers is None else workers
    if not count:
        return [{"OMP_NUM_THREADS": str(max(torch.get_num_threads() // workers, 1))} for _ in range(workers)]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    return [{"CUDA_VISIBLE_DEVICES": devices[index % count]} for index in range(workers)]


def stop(services: Iterable[Service]) -> None:
    """Ask them to end, and then kill whatever is left of them and of the runs that they started."""
    roots = [psutil.Process(service.process.pid) for service in services if not service.has_ended()]
    family = [*roots]
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            family += root.children(recursive=True)
            root.terminate()
    psutil.wait_procs(roots, STOP_SECONDS)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
