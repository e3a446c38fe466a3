"""A real S3 server for tests: SeaweedFS on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import fsspec
import pytest
from s3fs import S3FileSystem

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def find_tool(name):
    """A program on PATH or in the checkout's .tools. Skips the test without it."""
    return shutil.which(name) or shutil.which(name, path=TOOLS) or pytest.skip(f"{name} is not installed")


class S3Server:
    def __init__(self, folder):
        self.folder, self.weed = folder, find_tool("weed")
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
            names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
            self.ports = {name: held.getsockname()[1] for name, held in zip(names, sockets, strict=True)}
        self.environment = {
            "AWS_ACCESS_KEY_ID": "dummy-key",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3.port']}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        credentials = [{"accessKey": "dummy-key", "secretKey": "dummy-secret"}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        keys = self.folder / "keys.json"
        keys.write_text(json.dumps({"identities": [identity]}))
        options = self.ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",  # or it waits 15 s to win an election against nobody
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 40,
            "s3.port.iceberg": 0,
            "s3.config": keys,
        }
        command = [self.weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports["s3.port"])):
                return
            time.sleep(0.1)
        self.stop()
        pytest.fail(f"SeaweedFS did not start:\n{(self.folder / 'log').read_text()[-2000:]}")

    def stop(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    @staticmethod
    def new_url():
        """An empty prefix in the server's bucket."""
        return f"s3://tests/{uuid.uuid4().hex}"


@contextmanager
def s3_server(folder):
    """A running server, with this process and its children pointed at it."""
    server = S3Server(folder)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        S3FileSystem.clear_instance_cache()
        server.start()
        try:
            fsspec.filesystem("s3").mkdir("tests")
            yield server
        finally:
            server.stop()
            S3FileSystem.clear_instance_cache()
