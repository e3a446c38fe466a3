"""The functions of the Python API. Each imports what it needs when it is called."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ql_edit.packages import own_packages
from qlcore.defaults import DEFAULT_PACK
from qlcore.errors import Refused
from qlcore.threads import share_cores

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from qlcore.edits import Edit
    from tasks.common.summary import Summary

Location = str | os.PathLike[str]


def parse(instruction: str) -> list[Edit]:
    """The edits that an instruction asks for, in order. Raises InputError for words that are not understood in full."""
    from qlcore.language.instructions import parse_instruction

    return list(parse_instruction(instruction).steps)


def run(
    manifest: Location,
    instructions: Location | Iterable[Location] | None = None,
    *,
    models: Location = DEFAULT_PACK,
    store: Location | None = None,
    objects: Location | None = None,
    methods: str | Iterable[str] | None = None,
    seeds: int | str | Iterable[int] = 0,
    settings: Mapping[str, Any] | None = None,
    limit: int | None = None,
    workers: int = 0,
) -> Summary:
    """What `ql run` does, with its options. Failed edits are counted in the summary; a refusal raises InputError."""
    share_cores()
    sources = [instructions] if isinstance(instructions, str | os.PathLike) else instructions or []
    with _using(store) as url:
        from ql_edit import runner
        from tasks.common.request import RunRequest

        request = RunRequest(
            manifest=os.fspath(manifest),
            instructions=[os.fspath(source) for source in sources],
            models=os.fspath(models),
            objects=None if objects is None else os.fspath(objects),
            methods=methods if isinstance(methods, str | None) else list(methods),
            seeds=seeds if isinstance(seeds, str) or not isinstance(seeds, Iterable) else list(seeds),
            settings=settings,
            limit=limit,
        )
        with runner.server_on_demand():
            return runner.run(request, url, "run", workers)


def connect(store: Location | None = None) -> DuckDBPyConnection:
    """A DuckDB connection with the store's views. It holds no lock, and each query sees the newest results."""
    with _using(store) as url:
        from storage.sql import connect

        return connect(url)


@contextmanager
def _using(store: Location | None) -> Iterator[str]:
    """Gives the store's URL, by default as the commands take it. Its faults become InputError."""
    with own_packages():
        from flows.defaults import DEFAULT_STORE
        from storage.errors import StoreError

        try:
            yield os.fspath(store) if store is not None else os.environ.get("QL_STORE") or DEFAULT_STORE
        except StoreError as error:
            raise Refused(str(error)) from None
