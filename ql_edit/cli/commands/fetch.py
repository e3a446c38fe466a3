"""`ql fetch`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from flows.defaults import DEFAULT_PACK
from ql_edit.cli import options

EditorsOption = Annotated[
    str, Option("--editors", metavar="NAME,...", help="Also these instruction editors of the pack, as in magicbrush.")
]


def command(models: options.PackOption = DEFAULT_PACK, editors: EditorsOption = "") -> None:
    """Download a pack's models, after which nothing needs the hub. It goes on from the files that are there."""
    from qlcore.model_files import files_in
    from qlcore.pack import EDITOR_PREFIX, load_pack
    from qlcore.weights import check_available, is_here, models_of, root_of

    pack = load_pack(models)
    named = [EDITOR_PREFIX + name.removeprefix(EDITOR_PREFIX) for name in editors.replace(",", " ").split()]
    roles = models_of(pack, pack.roles() + named)
    check_available(pack, roles)
    sizes: dict[Path, int] = {}
    for number, (role, ref) in enumerate(roles.items(), 1):
        print(f"[{number}/{len(roles)}] {role}: {'have' if is_here(pack, role) else 'fetching'} {ref}", flush=True)
        root = root_of(pack, role)
        sizes |= {root / name: (root / name).stat().st_size for name in files_in(root, ref, role)}
    print(f"The pack {pack.name} is on this machine: {sum(sizes.values()) / 1e9:.2f} GB.")
