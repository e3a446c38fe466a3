"""Which runs make up the paper's Table 1 and its ablations."""

from dataclasses import dataclass, replace
from typing import Any

from qlcore.methods import METHODS
from qlcore.pack import load_pack
from qlcore.settings import resolve
from tasks.job import Job

SECOND_DOWN_BLOCK = "down_blocks.1.attentions.1"
LAMBDAS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Study:
    title: str
    varied: str
    """The heading of its table's first column."""
    jobs: dict[str, Job]


def varied(job: Job, changes: dict[str, Any]) -> Job:
    return replace(job, settings={**(job.settings or {}), **changes})


def studies(job: Job) -> dict[str, Study]:
    """Each part by name. They overlap, and the store sees to it that no adapter or edit is made twice."""
    site = resolve(load_pack(job.models).settings, job.settings or {}).adapter.site
    # Instruction editors are downloads of tens of gigabytes, so they wait to be named.
    methods = job.methods or list(METHODS)
    # The paper's method has no way to add or remove an object, so those edits would only add cost.
    paper = replace(job, methods="paper", kinds="class,scene")
    modules = {
        name: varied(paper, {"adapter.ilfm": ilfm, "adapter.cmam": cmam})
        for name, ilfm, cmam in (
            ("ILFM and CMAM", True, True),
            ("without ILFM", False, True),
            ("without CMAM", True, False),
            ("without either", False, False),
        )
    }
    sites = {name: varied(paper, {"adapter.site": name}) for name in (SECOND_DOWN_BLOCK, site, "all")}
    scales = {f"{scale:.1f}": varied(paper, {"edit.adapter_scale": scale}) for scale in LAMBDAS}
    return {
        "table": Study("Table 1", "Method", {"": replace(job, methods=methods)}),
        "modules": Study("ILFM and CMAM", "Modules", modules),
        "site": Study("The adapter's site", "Site", sites),
        "lambda": Study("Lambda", "Lambda", scales),
        "maps": Study("Attention maps", "", modules | {name: sites[name] for name in sites if name != site}),
    }
