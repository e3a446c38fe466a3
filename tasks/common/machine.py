"""This machine's models, which stay loaded from shard to shard and from run to run."""

from __future__ import annotations

import logging
from functools import lru_cache
from typing import TYPE_CHECKING

from qlcore.devices import check_device, device_name
from qlcore.errors import Refused
from qlcore.methods import find_method
from qlcore.pack import Pack
from qlcore.settings.runtime import RuntimeSettings
from qlcore.weights import check_available, fingerprint
from tasks.common.shard import Setup, release

if TYPE_CHECKING:
    from qlcore.models import Models

log = logging.getLogger(__name__)


def check_machine(setup: Setup) -> None:
    """Refuse unless this machine has the device, and the very code and weights for which the keys were made."""
    if release() != setup.release:
        raise Refused(f"This machine has ql-edit {release()}, and the run was planned by {setup.release}. Match them.")
    check_device(setup.pack, setup.settings.runtime)
    check_available(setup.pack, setup.fingerprints, ask_hub=False)
    for role, planned in setup.fingerprints.items():
        if fingerprint(setup.pack, role) != planned:
            raise Refused(
                f"The {role} at {setup.pack.model(role)} is not the one that the run was planned with. "
                "Give every machine the same files."
            )
    for name in setup.methods:
        find_method(name).check(setup.pack, setup.settings)


def models_for(setup: Setup) -> Models:
    return _models(setup.pack.model_dump_json(), setup.settings.runtime)


@lru_cache(maxsize=1)
def _models(pack_json: str, runtime: RuntimeSettings) -> Models:
    from qlcore.models import Models

    models = Models(Pack.model_validate_json(pack_json), runtime)
    dtype = str(models.dtype).removeprefix("torch.")
    log.info("Using the %s pack on the %s in %s.", models.pack.name, device_name(models.device), dtype)
    return models
