"""`ql augment`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options

_CLASSES_SHOWN = 20


def command(
    dataset: Annotated[str, Argument(help="A labelled data set: its root, its data.yaml or its COCO file.")],
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="A new or empty folder for the larger data set.")],
    targets: Annotated[
        list[str],
        Option(
            "--target",
            metavar="CLASS=AMOUNT",
            help="Training instances to reach: elephant=3x, elephant=500, or balance. Repeatable.",
        ),
    ],
    store: options.StoreOption = DEFAULT_STORE,
    models: options.PackOption = DEFAULT_PACK,
    objects: options.ObjectsOption = None,
    seed: Annotated[int, Option("--seed", metavar="N", min=0, max=100_000, help="Another seed gives other edits.")] = 0,
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
    workers: options.WorkersOption = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and edit nothing.")] = False,
) -> None:
    """Add objects to a data set's training pictures, and write the whole set in the format that it came in.

    Exits with 0 when every target is met, 1 when some are not, and 2 when it refuses before any work.
    """
    import sys
    from collections import Counter

    from ql_edit.augment.rounds import COLUMNS, Augmentation, NothingUsable
    from ql_edit.cli import launch
    from ql_edit.cli.terminal import table
    from tasks.common.request import RunRequest

    settings = options.chosen_settings(config, assignments)
    request = RunRequest(manifest=dataset, models=models, settings=settings, objects=objects)
    augmentation = Augmentation(request, targets, out, seed)
    if dry_run:
        plan = augmentation.growth.plan()
        copied, new = (
            Counter(label for host, _ in plan for label in host.objects.elements()),
            Counter(k for _, k in plan),
        )
        print(table(augmentation.table(copied + new, new)[: len(augmentation.growth.targets)], COLUMNS))
        print(f"That takes {len(plan):,} edits, and more for those that miss. The first round:")
        first, asked = augmentation.request(0, augmentation.growth.next_round())
        launch.dry_run(first, store, asked)
        return

    try:
        with launch.session():
            done = augmentation.grow(store, lambda one, asked: launch.run(one, store, "augment", workers, asked), print)
    except NothingUsable as error:
        print(f"ql: {error}", file=sys.stderr)
        raise Exit(1) from None
    shown = done.table[: max(_CLASSES_SHOWN, len(augmentation.growth.targets))]
    print(f"\nTraining instances (all classes are in {out / 'instances.csv'}):\n{table(shown, COLUMNS)}")
    print(*done.summary.lines(out), *filter(None, [augmentation.dataset.notice]), sep="\n")
    if done.short:
        print(f"Short of the target: {', '.join(done.short)}. Too many of their edits failed or missed.")
        for cause, count in done.causes.most_common(3):
            print(f"{count:,} failed: {cause}")
        raise Exit(1)
