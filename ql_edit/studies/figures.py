"""The benchmark's pictures: one edit under each setting, and where the adapter's tokens are attended to."""

from collections.abc import Mapping

from PIL import Image

from ql_edit.sheet import Cell, contact_sheet, edit_cell, stored_picture
from storage.schemas import ADAPTERS
from storage.sql import query
from storage.store import Row, Store
from tasks.common.machine import models_for
from tasks.common.request import RunRequest, check

SIDE = 192
PICTURES = 4


def comparison(store: Store, named: Mapping[str, tuple[str, str]]) -> Image.Image | None:
    """For a few pictures, the source and its first edit by each name's run and method."""
    edits = {name: _first_edits(store, run_id, method) for name, (run_id, method) in named.items()}
    rows = []
    for image in _shown(edits):
        first = next(iter(edits.values()))[image]
        source = Cell(stored_picture(store, first["source"]), first["caption"], first["instruction"])
        rows.append([source, *(edit_cell(store, found[image], name) for name, found in edits.items())])
    return contact_sheet(rows, SIDE) if rows else None


def attention(store: Store, named: Mapping[str, tuple[str, RunRequest]]) -> Image.Image | None:
    """Fig. 4: for a few pictures, a row for each kind of map, with a column for each name's adapter."""
    from qlcore.adapter.baked import BakedAdapter
    from qlcore.adapter.maps import attention_maps

    edits = {name: _first_edits(store, run_id, "paper") for name, (run_id, _) in named.items()}
    setups = {name: check(request).setup for name, (_, request) in named.items()}
    rows: list[list[Cell]] = []
    for image in _shown(edits):
        first = next(iter(edits.values()))[image]
        source = stored_picture(store, first["source"])
        by_map: dict[str, list[Cell]] = {}
        for name, setup in setups.items():
            key = edits[name][image]["adapter_key"]
            adapter = BakedAdapter.from_bytes(store.get(store.lookup(ADAPTERS, [key], ["path"])[key]["path"]))
            for what, picture in attention_maps(models_for(setup), setup.settings, source, adapter).items():
                by_map.setdefault(what, [Cell(source, first["caption"], "source")]).append(Cell(picture, name, what))
        rows += by_map.values()
    return contact_sheet(rows, SIDE) if rows else None


def _first_edits(store: Store, run_id: str, method: str) -> dict[str, Row]:
    sql = """
        FROM results WHERE run_id = $1 AND method = $2
        QUALIFY row_number() OVER (PARTITION BY image ORDER BY row_id) = 1 AND status = 'ok' ORDER BY row_id
    """
    return {row["image"]: row for row in query(store, sql, [run_id, method]).to_pylist()}


def _shown(edits: Mapping[str, Mapping[str, Row]]) -> list[str]:
    """Evenly spaced through the manifest, with no regard to how they came out."""
    images = [image for image in next(iter(edits.values())) if all(image in found for found in edits.values())]
    step = max(len(images) // PICTURES, 1)
    return images[step // 2 :: step][:PICTURES]
