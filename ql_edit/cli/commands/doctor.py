"""`ql doctor`"""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options
from qlcore.errors import Refused
from storage.errors import StoreError, StoreMissing, redact

PackOption = Annotated[
    str | None, Option("--models", metavar="PACK", help="The pack to check and try. Unset: check sdxl, with no trial.")
]
TrialOption = Annotated[bool, Option(help="End by fetching the pack's models and making one edit of each kind.")]


def command(
    store: options.StoreOption = DEFAULT_STORE,
    models: PackOption = None,
    trial: TrialOption = True,
    out: options.OutOption = Path("ql-doctor"),
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Check the device, the models, the store and the server, and try a pack. Exits with 1 if a run would not work."""
    from qlcore.pack import load_pack
    from qlcore.settings import resolve

    pack, changes = load_pack(models or DEFAULT_PACK), options.chosen_settings(config, assignments)
    settings = resolve(pack.settings, changes)

    def device() -> str:
        from qlcore.devices import compile_obstacle, device_name
        from qlcore.models import Models

        found = Models(pack, settings.runtime)
        dtype = str(found.dtype).removeprefix("torch.")
        text = f"{device_name(found.device)} in {dtype}, {found.free_bytes() / 2**30:.0f} GiB free."
        if found.device.type == "cpu":
            return text + (" This pack takes hours a picture without a GPU." if pack.needs_gpu else "")
        obstacle = compile_obstacle(found.device)
        return text + (f" Runs will be uncompiled, which is slower, because {obstacle}." if obstacle else "")

    def weights() -> str:
        from qlcore.methods import DEFAULT_METHOD, find_method
        from qlcore.weights import is_here, models_of
        from tasks.common.request import check_models

        roles = models_of(pack, check_models(pack, settings, [find_method(DEFAULT_METHOD)]))
        if away := [role for role in roles if not is_here(pack, role)]:
            return f"The {pack.name} pack will fetch these on first use, or by `ql fetch`: {', '.join(away)}."
        return f"Those of the {pack.name} pack are on this machine."

    can_edit = [_check("device", device), _check("models", weights)]
    passed = [*can_edit, _check("store", lambda: _store(store)), _check("server", _server)]
    if trial and not models:
        print("Name a pack, as in `ql doctor --models sdxl`, to fetch its models and try them.")
    elif trial and all(can_edit):
        from ql_edit.trial import Trial

        sheet = options.made_folder(out) / "sheet.png"
        sheet.unlink(missing_ok=True)
        passed += [_say(*outcome) for outcome in Trial(models or DEFAULT_PACK, changes).run(sheet)]
        if sheet.exists():
            print(f"The edits, with their times and memory: {sheet}")
    if not all(passed):
        raise Exit(1)


def _check(name: str, check: Callable[[], str]) -> bool:
    try:
        return _say(name, True, check())
    except (Refused, StoreError) as error:
        return _say(name, False, str(error))


def _say(name: str, passed: bool, text: str) -> bool:
    print(f"{'ok' if passed else 'FAIL':<5} {name:<7} {text}", flush=True)
    return passed


def _store(url: str) -> str:
    from storage.store import Store
    from storage.verify import glance

    try:
        store = Store.open(url, patience=0)
    except StoreMissing:
        return f"There is none at {redact(url)} yet. The first run makes it."
    probe = f"doctor-{uuid.uuid4().hex}"
    store.put(probe, b"")
    store.delete(probe)
    if problems := glance(store):
        raise Refused(f"{store} is damaged, as in {problems[0].path}: {problems[0].cause}. `ql verify` tells more.")
    return f"{store} can be read and written, and no file is missing or cut short. `ql verify` reads every byte."


def _server() -> str:
    from flows.server import answers, configured_api

    if not (url := configured_api()):
        return "None is configured, so `ql run` starts its own. Deployments need `ql up`."
    if not answers():
        raise Refused(f"{redact(url)} does not answer. Start it with `ql up`, or unset PREFECT_API_URL.")

    from flows.deploy import online_workers

    if (workers := online_workers()) is None:
        return f"{redact(url)} answers. It has no QL-Edit deployments: `ql up` makes them."
    counts = " and ".join(f"{count} in {pool}" for pool, count in workers.items())
    if not all(workers.values()):
        raise Refused(f"Deployed runs would wait forever: the workers online are {counts}. Start more with `ql up`.")
    return f"{redact(url)} has the deployments. Workers online: {counts}."
