"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qlcore.errors import Refused

StoreOption = Annotated[
    str, Option("--store", envvar="QL_STORE", metavar="URL", help="The store: a folder, or a URL such as s3://...")
]
PackOption = Annotated[
    str, Option("--models", metavar="PACK", help="The model pack: sdxl, photo, mini, another built-in one, or a file.")
]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting, as in finetune.steps=300.")
]
ConfigOption = Annotated[Path | None, Option("--config", metavar="FILE", help="A YAML file of settings.")]
ManifestArgument = Annotated[str, Argument(help="A folder of pictures, a table that lists them, or a data set.")]
InstructionsOption = Annotated[
    list[str] | None,
    Option(
        "--instructions",
        "-i",
        metavar="TEXT|FILE",
        help="An instruction, or a file of them. Repeatable. Default: the manifest's own, or `instructions.*` by it.",
    ),
]
ObjectsOption = Annotated[
    str | None,
    Option("--objects", metavar="DATASET", help="Labelled objects that edits may copy. Default: the manifest's own."),
]
MethodsOption = Annotated[
    str | None,
    Option("--methods", metavar="NAME,...", help="The editing methods, as in anchored,paper. Default: anchored."),
]
WorkersOption = Annotated[
    int, Option("--workers", metavar="N", min=0, help="Send the work to the GPU pool, N runs at a time. 0: do it here.")
]
SeedsOption = Annotated[str, Option("--seeds", metavar="N,...", help="Each edit is made once for each seed.")]
LimitOption = Annotated[int | None, Option("--limit", metavar="N", min=1, help="Take only the first N pictures.")]
OutOption = Annotated[Path, Option("--out", metavar="FOLDER", help="Where to leave the files.")]


def made_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refused(f"Cannot make the folder {folder} ({error.strerror}). Name another with --out.") from None
    return folder


def chosen_settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    """The settings of `--config` and then `--set`, by dotted name."""
    import yaml

    from qlcore.settings import parse_assignments
    from qlcore.settings.dotted import dotted

    try:
        written = yaml.safe_load(config.read_bytes()) if config else None
    except OSError as error:
        raise Refused(f"Cannot read the config file {config} ({error.strerror}). Check its name.") from None
    except yaml.YAMLError as error:
        raise Refused(f"The config file {config} is not valid YAML: {error}") from None
    if not isinstance(written, dict | None):
        raise Refused(f"The config file {config} must map settings to values, as in `finetune.steps: 300`.")
    return dict(dotted(written or {})) | parse_assignments(assignments or [])
