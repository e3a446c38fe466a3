"""A Prefect API for one command, as a script that is given the descriptor of a listening socket.

Prefect's own temporary servers all share one database, which two first runs would migrate at once, and they outlive
a command that is killed. This one has a database to itself, and ends when its standard input closes.
"""

import asyncio
import os
import shutil
import socket
import sqlite3
import sys
import tempfile
import threading
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path


def main(descriptor: int) -> None:
    home = Path(tempfile.mkdtemp(prefix="ql-edit-"))
    threading.Thread(target=_end_with_input, args=[home], daemon=True).start()
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{home / 'prefect.db'}",
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
    )
    asyncio.run(_serve(socket.socket(fileno=descriptor), home / "prefect.db"))


async def _serve(listening: socket.socket, database: Path) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    # Migrating from nothing takes as long as all the rest, so an empty database is kept for the next time.
    empty = user_cache_path("ql-edit") / f"prefect-{version('prefect')}.db"
    if empty.exists():
        shutil.copyfile(empty, database)
    else:
        await provide_database_interface().create_db()
        with suppress(OSError, sqlite3.Error):
            _keep(database, empty)
    config = uvicorn.Config(create_app(ephemeral=True, final=True), log_level="error")
    await uvicorn.Server(config).serve([listening])


def _keep(database: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    partial = copy.with_name(database.parent.name)
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("VACUUM INTO ?", [str(partial)])
    partial.replace(copy)


def _end_with_input(home: Path) -> None:
    sys.stdin.read()
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
