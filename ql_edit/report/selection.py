"""Which results a page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from storage.sql import chosen, query
from storage.store import Store


@dataclass(frozen=True)
class Selection:
    store: Store
    where: str | None = None
    """An SQL condition on the columns of `results`."""
    history: bool = False
    """Superseded results too, and not only the current ones."""

    def ask(self, sql: str, parameters: Sequence[Any] = ()) -> pa.Table:
        """The answer to a query in which `chosen` names these results."""
        return query(self.store, chosen(self.where, self.history) + sql, parameters)
