"""From what a request asks to distinct, keyed edits of distinct pictures."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, product
from typing import Any

from qlcore.donors import DonorPictures, classes_drawn
from qlcore.errors import ItemError
from qlcore.inputs import Entry, Instruction
from qlcore.inputs.urls import shown
from qlcore.language.instructions import reading
from qlcore.picture_files import PictureFile, PictureFiles
from qlcore.stages import Known
from tasks.common.keys import input_key
from tasks.common.records import Failure
from tasks.common.request import CheckedRequest
from tasks.common.shard import Asked, Item, Picture, Source

_reading = lru_cache(maxsize=1024)(reading)


@dataclass
class KeyedItems:
    donors: DonorPictures
    pictures: dict[str, Picture] = field(default_factory=dict)
    """By layout key."""
    items: dict[str, Item] = field(default_factory=dict)
    """By request key."""
    made_elsewhere: dict[str, PictureFile] = field(default_factory=dict)
    """By request key."""
    failures: list[tuple[Asked, Failure]] = field(default_factory=list)
    """The rows that cannot be begun."""


def key_items(checked: CheckedRequest, files: PictureFiles) -> KeyedItems:
    """Reads each input file once."""
    others = (url for _, asked in checked.instructions for one in asked for url in (one.result, one.background) if url)
    files.inspect({url: shown(url) for url in others} | {entry.url: entry.image for entry, _ in checked.instructions})
    objects, entries = checked.objects, checked.entries
    donors = DonorPictures(objects or entries, files, supplied=bool(objects), salt=checked.seeds, beside=entries)
    keyed = KeyedItems(donors)
    row_ids = count()
    for entry, instructions in checked.instructions:
        picture = _picture(checked, entry, files, keyed)
        place = entry.caption.place if entry.caption else None
        origin: dict[str, Any] = {
            "image": entry.image,
            "location": entry.location,
            "input_key": picture and input_key(picture.image_key, _known(entry)),
            "split": entry.split,
            "annotations": entry.annotations,
            # A file's name is only a hint, so the layout's own caption is recorded in its place.
            "caption": None if entry.caption_guessed else entry.caption_text,
        }
        for instruction, method, seed in product(instructions, checked.methods, checked.seeds):
            edit = instruction.edit
            asked = Asked(
                row_id=next(row_ids),
                meta=entry.meta | instruction.meta if instruction.meta else entry.meta,
                instruction=instruction.text,
                reading=_reading(edit) if edit else None,
                kind=edit.kind if edit else None,
                method=method,
                seed=seed,
                **origin,
                **checked.variants[method],
            )
            if failure := _obstacle(checked, entry, instruction, method, files):
                keyed.failures.append((asked, failure))
                continue
            assert picture
            item = _item(checked, picture, asked, instruction, place, files, keyed)
            if keyed.items.setdefault(item.request_key, item) is item:
                picture.items.append(item)
            keyed.items[item.request_key].rows.append(asked)
    return keyed


def _picture(checked: CheckedRequest, entry: Entry, files: PictureFiles, keyed: KeyedItems) -> Picture | None:
    if isinstance(file := files.by_url[entry.url], ItemError):
        return None
    known = _known(entry)
    key = checked.keys.layout(file.key, known)
    picture = Picture(layout_key=key, image_key=file.key, size=file.size, known=known, items=[])
    return keyed.pictures.setdefault(key, picture)


def _known(entry: Entry) -> Known:
    return Known(entry.caption, entry.caption_guessed, entry.boxes)


def _obstacle(
    checked: CheckedRequest, entry: Entry, instruction: Instruction, name: str, files: PictureFiles
) -> Failure | None:
    if not instruction.edit:
        return Failure("instruction", str(instruction.error))
    for url in (entry.url, instruction.background, instruction.result):
        if url and isinstance(error := files.by_url[url], ItemError):
            return Failure("read", str(error))
    if entry.boxes and entry.boxes.fault:
        return Failure("read", entry.boxes.fault)
    method = checked.methods[name]
    lack = method and method.lacks(checked.setup.pack, instruction.edit)
    return Failure("pack", str(lack)) if lack else None


def _item(
    checked: CheckedRequest,
    picture: Picture,
    asked: Asked,
    instruction: Instruction,
    place: str | None,
    files: PictureFiles,
    keyed: KeyedItems,
) -> Item:
    edit, method, pack, keys = instruction.edit, checked.methods[asked.method], checked.setup.pack, checked.keys
    assert edit
    adapter_key = None
    if method and method.uses_adapter(pack, edit):
        adapter_key = keys.adapter(asked.method, method, picture.layout_key)

    inputs: dict[str, Any] = {}
    background = Source(files.get(instruction.background).key) if instruction.background else None
    if background:
        inputs["background"] = background.image_key
    classes: list[str] = []
    if method and method.uses_bank(pack, supplied=keyed.donors.supplied):
        classes = classes_drawn(edit, picture.known.caption, picture.known.boxes)
    # An edit that took no object is reused whatever the bank holds, unless the user now supplies its class.
    if keyed.donors.supplied and any(keyed.donors.choice(asked.split, label) for label in classes):
        inputs["supplied"] = True
    if classes and asked.split:
        inputs["split"] = asked.split

    result = files.get(instruction.result) if instruction.result else None
    maker = result.key if result else adapter_key
    key = keys.request(asked.method, method, picture.layout_key, edit, place, asked.seed, maker, inputs)
    if result:
        keyed.made_elsewhere[key] = result
    return Item(
        request_key=key,
        rows=[],
        edit=edit,
        place=place,
        method=asked.method,
        seed=asked.seed,
        adapter_key=adapter_key,
        background=background,
        split=asked.split,
        classes=tuple(classes),
    )
