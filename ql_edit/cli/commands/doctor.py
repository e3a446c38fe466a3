"""`ql doctor`"""

import uuid
from collections.abc import Callable

from typer import Exit

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options
from qlcore.errors import Refused
from storage.errors import StoreError, StoreMissing, redact


def command(
    store: options.StoreOption = DEFAULT_STORE,
    models: options.PackOption = DEFAULT_PACK,
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Check the device, the models, the store and the Prefect server. Exits with 1 if a run would not work."""
    from qlcore.models import Models
    from qlcore.pack import load_pack
    from qlcore.settings import resolve
    from tasks.common.machine import device_name

    pack = load_pack(models)
    settings = resolve(pack.settings, options.chosen_settings(config, assignments))

    def device() -> str:
        found = Models(pack, settings.runtime)
        dtype = str(found.dtype).removeprefix("torch.")
        note = "" if found.device.type == "cuda" else " Full-size models take hours a picture without a GPU."
        return f"{device_name(found)} in {dtype}, {found.free_bytes() / 2**30:.0f} GiB free.{note}"

    def weights() -> str:
        from qlcore.methods import DEFAULT_METHOD, find_method
        from tasks.common.request import check_models

        check_models(pack, settings, [find_method(DEFAULT_METHOD)])
        return f"Those of the {pack.name} pack are on this machine or can be fetched."

    checks: dict[str, Callable[[], str]] = {
        "device": device,
        "models": weights,
        "store": lambda: _store(store),
        "server": _server,
    }
    healthy = True
    for name, check in checks.items():
        try:
            print(f"ok    {name:<7} {check()}", flush=True)
        except (Refused, StoreError) as error:
            print(f"FAIL  {name:<7} {error}", flush=True)
            healthy = False
    if not healthy:
        raise Exit(1)


def _store(url: str) -> str:
    from storage.store import Store

    try:
        store = Store.open(url, patience=0)
    except StoreMissing:
        return f"There is none at {redact(url)} yet. The first run makes it."
    probe = f"doctor-{uuid.uuid4().hex}"
    store.put(probe, b"")
    store.delete(probe)
    return f"{store} can be read and written."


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
