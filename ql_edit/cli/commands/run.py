"""`ql run`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options

if TYPE_CHECKING:
    from tasks.common.request import RunRequest


def command(
    manifest: options.ManifestArgument,
    instructions: options.InstructionsOption = None,
    store: options.StoreOption = DEFAULT_STORE,
    models: options.PackOption = DEFAULT_PACK,
    methods: options.MethodsOption = None,
    seeds: options.SeedsOption = "0",
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
    limit: options.LimitOption = None,
    workers: options.WorkersOption = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the work that is left and its likely time.")] = False,
) -> None:
    """Edit and score a batch of pictures, reusing whatever the store holds.

    Exits with 0 when every item has a result, 1 when some failed, and 2 when it refuses before any work.
    """
    from tasks.common.request import RunRequest

    request = RunRequest(
        manifest=manifest,
        instructions=instructions,
        models=models,
        methods=methods,
        seeds=seeds,
        settings=options.chosen_settings(config, assignments),
        limit=limit,
    )
    if dry_run:
        _print_plan(request, store)
        return

    from ql_edit.cli.launch import run_and_report

    if run_and_report(request, store, "run", workers).failed:
        raise Exit(1)


def _print_plan(request: RunRequest, url: str) -> None:
    from ql_edit.cli.terminal import duration, table
    from storage.errors import StoreMissing
    from storage.store import Store
    from tasks.common.estimate import estimate
    from tasks.common.request import check
    from tasks.plan import make_plan

    order = check(request)
    try:
        store = Store.open(url)
    except StoreMissing:
        store = None
    plan = make_plan(order, store)
    unreadable = [row for row in plan.settled if row["status"] == "failed"]
    print(
        f"{plan.rows:,} results of {len(order.instructions):,} pictures: {plan.rows - len(plan.settled):,} to do, "
        f"{len(plan.settled) - len(unreadable):,} reused, {len(unreadable):,} unreadable."
    )
    if unreadable:
        print("\n" + table(list({row["error"]: row for row in unreadable}.values())[:8], ("image", "error")), end="")
    if not (stages := estimate(store, order.setup.pack.name, plan.work)):
        return
    rows = [{"stage": name, "left": n, "time": "?" if s is None else duration(s)} for name, n, s in stages]
    print("\n" + table(rows, ("stage", "left", "time")))
    times = [seconds for _, _, seconds in stages if seconds is not None]
    if len(times) == len(stages):
        print(
            f"About {duration(sum(times))} in one process, going by this store's recent runs, plus loading the models."
        )
    else:
        print("The store has no timings for the stages marked ?. A small run, with --limit, gives them.")
