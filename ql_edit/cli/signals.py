"""Making sure that Ctrl-C and SIGTERM stop a command."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM)
PATIENCE_SECONDS = 20
"""Longer than a stopped run takes to record its end."""


@contextmanager
def stoppable(patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Within this, a stop signal ends the process with its usual status.

    A handler can only raise an exception at whatever line is running, and a destructor or an import may swallow it
    or turn it into another. So signals are also watched for beside the handlers, and sent again until they take.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    seen: list[int] = []
    ended = threading.Event()

    def insist() -> None:
        while not seen and (numbers := reader.recv(64)):
            seen.extend(number for number in numbers if number in STOPS)
        while not ended.wait(patience):
            os.kill(os.getpid(), seen[0])

    # Prefect hands SIGTERM on to the handler before its own, and Python's would leave the terminal as it is.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    wakeup = signal.set_wakeup_fd(writer.fileno())
    watcher = threading.Thread(target=insist, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGTERM, handler)
        ended.set()
        writer.close()
        watcher.join()
        reader.close()
        if seen:
            sys.exit(128 + seen[0])
