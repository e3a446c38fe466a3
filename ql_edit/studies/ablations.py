"""Which runs make up the paper's Table 1 and its ablations."""

from dataclasses import dataclass, replace
from typing import Any

from qlcore.methods import METHODS
from qlcore.pack import load_pack
from qlcore.settings import resolve
from tasks.common.request import RunRequest

SECOND_DOWN_BLOCK = "down_blocks.1.attentions.1"
LAMBDAS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Study:
    title: str
    varied: str
    """The heading of its table's first column."""
    requests: dict[str, RunRequest]


def varied(request: RunRequest, changes: dict[str, Any]) -> RunRequest:
    return replace(request, settings={**(request.settings or {}), **changes})


def studies(request: RunRequest) -> dict[str, Study]:
    """Each part by name. They overlap, and the store sees to it that no adapter or edit is made twice."""
    site = resolve(load_pack(request.models).settings, request.settings or {}).adapter.site
    # Instruction editors are downloads of tens of gigabytes, so they wait to be named.
    methods = request.methods or list(METHODS)
    # The paper's method has no way to add or remove an object, so those edits would only add cost.
    paper = replace(request, methods="paper", kinds="class,scene")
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
        "table": Study("Table 1", "Method", {"": replace(request, methods=methods)}),
        "modules": Study("ILFM and CMAM", "Modules", modules),
        "site": Study("The adapter's site", "Site", sites),
        "lambda": Study("Lambda", "Lambda", scales),
        "maps": Study("Attention maps", "", modules | {name: sites[name] for name in sites if name != site}),
    }
