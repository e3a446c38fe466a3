"""The options of every command that runs the flow on a manifest."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options

if TYPE_CHECKING:
    from tasks.common.request import RunRequest

Command = Callable[..., None]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    manifest: options.ManifestArgument
    instructions: options.InstructionsOption = None
    store: options.StoreOption = DEFAULT_STORE
    models: options.PackOption = DEFAULT_PACK
    objects: options.ObjectsOption = None
    seeds: options.SeedsOption = "0"
    assignments: options.SetOption = None
    config: options.ConfigOption = None
    limit: options.LimitOption = None
    workers: options.WorkersOption = 0

    def request(self, **own: Any) -> "RunRequest":
        """`own` are the fields that the command has options of its own for."""
        from tasks.common.request import RunRequest

        shared = {name: getattr(self, name) for name in ("manifest", "instructions", "models", "objects", "seeds")}
        settings = options.chosen_settings(self.config, self.assignments)
        return RunRequest(**shared | own, settings=settings, limit=self.limit)


def with_run_options(*left_out: str) -> Callable[[Command], Command]:
    """Gives a command the fields of RunOptions as options, which reach it together as its first argument."""
    shared = {name: one for name, one in inspect.signature(RunOptions).parameters.items() if name not in left_out}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def called(**values: Any) -> None:
            command(RunOptions(**{name: values.pop(name) for name in shared}), **values)

        _, *own = inspect.signature(command).parameters.values()
        parameters = [*shared.values(), *(one.replace(kind=one.KEYWORD_ONLY) for one in own)]
        called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        called.__annotations__ = {one.name: one.annotation for one in parameters}
        return called

    return decorate
