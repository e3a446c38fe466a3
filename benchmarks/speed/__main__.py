"""Time our fine-tuning and editing beside the usual loop and diffusers, and print a Markdown table."""

import argparse
import gc
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.speed.pipeline import through_ql_run
from benchmarks.speed.side_by_side import default_edit, fine_tuning, paper_edit, under_a_cap
from qlcore.devices import choose_device, choose_dtype, device_name
from qlcore.pack import load_pack
from qlcore.settings import parse_assignments, resolve

PARTS = ("finetune", "edit", "paper", "cap", "run")
SHORT_RUN = {"finetune.steps": 200, "runtime.compile": "always"}
"""On a GPU, a short run that goes as a long one does."""
NO_REPAIR = {"anchored.rounds": 0}
"""A random detector finds nothing, so repair would take every round."""


def main() -> None:
    arguments = _parser().parse_args()
    pack, changes = load_pack(arguments.models), parse_assignments(arguments.set)
    settings = resolve(pack.settings, changes, NO_REPAIR)
    device = choose_device(pack, settings.runtime)
    gpu = device.type == "cuda"
    run_changes = (SHORT_RUN if gpu else {}) | (NO_REPAIR if pack.name.startswith("random") else {}) | changes
    width, height = arguments.size or (settings.canvas.size,) * 2
    machine = device_name(device) if gpu else f"{torch.get_num_threads()} threads of {platform.machine()}"
    dtype = choose_dtype(settings.runtime.dtype, device)
    if not arguments.rows_only:
        print("| What | Measured |\n| --- | --- |")
        print(
            f"| Set-up | {machine}, torch {torch.__version__}, {dtype}, pack {pack.name}, {settings.canvas.size} px |"
        )
    with TemporaryDirectory() as folder:
        parts = {
            "finetune": fine_tuning(pack, settings),
            "edit": default_edit(pack, settings, 1 + arguments.repair),
            "paper": paper_edit(pack, settings),
            "cap": under_a_cap(pack, settings),
            "run": through_ql_run(Path(folder), arguments.models, run_changes, 16 if gpu else 8, (width, height)),
        }
        for name in filter(arguments.parts.__contains__, PARTS):
            for what, measured in parts[name]:
                print(f"| {what} | {measured} |", flush=True)
            gc.collect()
            torch.cuda.empty_cache()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--models", required=True, help="a pack, such as mini or that of benchmarks.random_pack")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="as in runtime.stack=32")
    parser.add_argument("--repair", type=float, default=0.3, help="edit: the share that is charged for repair")
    parser.add_argument("--size", nargs=2, type=int, metavar=("WIDTH", "HEIGHT"), help="run: of the pictures")
    parser.add_argument("--rows-only", action="store_true", help="continue the table of an earlier call")
    return parser


if __name__ == "__main__":
    main()
