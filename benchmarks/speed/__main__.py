"""Time our fine-tuning and editing beside the usual loop and diffusers, in one run, and print a Markdown table."""

import argparse
import gc
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.speed.pipeline import through_ql_run
from benchmarks.speed.side_by_side import compare, under_a_cap
from qlcore.pack import load_pack
from qlcore.settings import parse_assignments, resolve

PARTS = ("compare", "cap", "run")
RANDOM_RUN = {"anchored.rounds": 0, "finetune.steps": 200, "runtime.compile": "always"}
"""A short run that goes as a long one does. A random detector finds nothing, so repair would take every round."""


def main() -> None:
    arguments = _parser().parse_args()
    gpu, changes = torch.cuda.is_available(), parse_assignments(arguments.set)
    with TemporaryDirectory() as folder:
        if arguments.configs:
            from benchmarks.random_pack import write_random_pack

            arguments.models = str(write_random_pack(arguments.configs, Path(folder), "cuda" if gpu else "cpu"))
        pack = load_pack(arguments.models)
        settings = resolve(pack.settings, changes, {"anchored.rounds": 0})
        width, height = arguments.size or (settings.canvas.size,) * 2
        run_changes = (RANDOM_RUN if pack.name.startswith("random") else {}) | changes
        parts = {
            "compare": compare(pack, settings, 1 + arguments.repair),
            "cap": under_a_cap(pack, settings),
            "run": through_ql_run(Path(folder), arguments.models, run_changes, 32 if gpu else 8, (width, height)),
        }
        device = torch.cuda.get_device_name() if gpu else f"{torch.get_num_threads()} threads of {platform.machine()}"
        print("| What | Measured |\n| --- | --- |")
        print(f"| Set-up | {device}, torch {torch.__version__}, pack {pack.name}, {settings.canvas.size} px |")
        for name in filter(arguments.parts.__contains__, PARTS):
            for what, measured in parts[name]:
                print(f"| {what} | {measured} |", flush=True)
            gc.collect()
            torch.cuda.empty_cache()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--configs", type=Path, help="the hub's config files, from which to build random weights")
    source.add_argument("--models", help="a pack that exists, such as mini")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="as in runtime.stack=32")
    parser.add_argument("--repair", type=float, default=0.3, help="compare: the share that is charged for repair")
    parser.add_argument("--size", nargs=2, type=int, metavar=("WIDTH", "HEIGHT"), help="run: of the pictures")
    return parser


if __name__ == "__main__":
    main()
