"""Serving the page on loopback."""

import os
import secrets
import socket

import uvicorn

from ql_edit.report.selection import Selection
from ql_edit.review.app import review_app
from qlcore.errors import Refused

LOOPBACK = "127.0.0.1"


class ReviewServer(uvicorn.Server):
    """It listens from the moment it is made, so its address works as soon as it is shown. Port 0 is any free one."""

    def __init__(self, selection: Selection, port: int = 0) -> None:
        token = secrets.token_urlsafe(24)
        app = review_app(selection, token)
        try:
            self._listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise Refused(f"Cannot listen on port {port} ({cause}). Give another with --port, or none.") from None
        # Or each small answer would wait for the acknowledgement of its own headers.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = f"http://{LOOPBACK}:{self._listener.getsockname()[1]}/{token}/"
        # An access log would hold the token.
        super().__init__(uvicorn.Config(app, access_log=False, log_config=None, lifespan="off", ws="none"))

    def serve_until_stopped(self) -> None:
        self.run([self._listener])
