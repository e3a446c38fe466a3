"""How far a run is. Tasks report here, and whoever started the run may listen."""

from collections.abc import Mapping
from contextvars import ContextVar


class Listener:
    """Hears nothing. The `ql` command's own draws bars."""

    def expect(self, totals: Mapping[str, int]) -> None:
        """A run begins, with this much to do in each stage."""

    def advance(self, stage: str, done: int) -> None:
        """This much more of a stage is behind us, whether it worked or failed."""


listener = ContextVar("listener", default=Listener())  # noqa: B039  # it has no state


def advance(stage: str, done: int = 1) -> None:
    listener.get().advance(stage, done)
