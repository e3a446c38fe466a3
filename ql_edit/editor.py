"""Editing pictures in this process, with neither Prefect nor a store."""

from __future__ import annotations

import hashlib
import operator
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from PIL import Image

from ql_edit.arguments import Arguments, InstructionLike, PictureLike, edit_of, known_of, paired, picture_of
from ql_edit.result import EditResult, EditResults
from qlcore.bank import ObjectBank
from qlcore.defaults import DEFAULT_PACK
from qlcore.devices import check_device
from qlcore.donors import DonorPictures, classes_drawn, read_objects
from qlcore.edits import Edit, Target
from qlcore.errors import InputError, ItemError, Refused
from qlcore.isolation import attempt
from qlcore.language.instructions import reading
from qlcore.layout import Layout
from qlcore.limits import MAX_SEED
from qlcore.methods import DEFAULT_METHOD, find_method
from qlcore.methods.request import Edited, EditRequest
from qlcore.metrics import ScoreRequest, Scores
from qlcore.pack import load_pack
from qlcore.picture_files import PictureFiles
from qlcore.planner import plan_target
from qlcore.portions import EDITS_AT_ONCE, pixels_at_once, portions, with_recent_pictures
from qlcore.result_labels import result_objects
from qlcore.settings import resolve
from qlcore.stages import Known, detect_layouts, score_results
from qlcore.threads import in_threads, share_cores
from qlcore.weights import check_available

if TYPE_CHECKING:
    from qlcore.adapter.baked import BakedAdapter
    from qlcore.models import Models

T = TypeVar("T")

REMEMBERED = 64
"""Pictures whose layout and adapter are kept for later calls."""


@dataclass(frozen=True, kw_only=True)
class _Record:
    """One edit and what is known of it so far."""

    source: Image.Image
    known: Known
    key: Hashable
    """Of the pixels and what is known of them."""
    edit: Edit
    seed: int
    background: Image.Image | None
    bank: ObjectBank | None
    layout: Layout | None = None
    target: Target | None = None
    adapter: BakedAdapter | None = None
    edited: Edited | None = None
    scores: Scores | None = None


class Editor:
    """One pack and one method. Models are loaded at the first edit and stay loaded. Use it from one thread at a time.

    `settings` are as for `--set`, such as `{"finetune.steps": 300}`. `objects` is a data set whose labelled objects
    edits may copy. It is read once.
    """

    def __init__(
        self,
        models: str | os.PathLike[str] = DEFAULT_PACK,
        *,
        method: str = DEFAULT_METHOD,
        settings: Mapping[str, Any] | None = None,
        objects: str | os.PathLike[str] | None = None,
    ) -> None:
        share_cores()
        self.pack = load_pack(os.fspath(models))
        self.settings = resolve(self.pack.settings, settings or {})
        self._method, self._objects = find_method(method), objects
        self._files, self._entries = PictureFiles(), cache(read_objects)
        self._donor_picture = with_recent_pictures(lambda image_key: self._files.by_key[image_key].load())
        self._banks = lru_cache(maxsize=1)(self._new_banks)
        self._layouts: dict[Hashable, Layout] = {}
        self._adapters: dict[Hashable, BakedAdapter] = {}
        check_device(self.pack, self.settings.runtime)
        check_available(self.pack, {"detector", "judge", *self._method.needs(self.pack).roles})
        if objects is not None:
            self._entries(os.fspath(objects))

    @cached_property
    def models(self) -> Models:
        from qlcore.models import Models

        self._method.check(self.pack, self.settings)
        return Models(self.pack, self.settings.runtime)

    @overload
    def edit(
        self,
        images: PictureLike,
        instructions: InstructionLike | None = None,
        *,
        caption: str | None = None,
        boxes: Any = None,
        background: PictureLike | None = None,
        objects: str | os.PathLike[str] | None = None,
        seed: int = 0,
        score: bool = True,
    ) -> EditResult: ...

    @overload
    def edit(self, images: Any, instructions: Any = None, **options: Any) -> EditResults: ...

    def edit(  # type: ignore[misc]
        self,
        images: Any,
        instructions: Any = None,
        *,
        caption: Any = None,
        boxes: Any = None,
        background: Any = None,
        objects: str | os.PathLike[str] | None = None,
        seed: int = 0,
        score: bool = True,
    ) -> EditResult | EditResults:
        """Edit one picture, or many in batches.

        With single arguments it returns one result, and raises InputError if the edit cannot be made. If any is a
        list it returns a list, in which an edit that cannot be made has an `error`. Lists go together item by item.

        Args:
            images: A path, a URL, a file's bytes, a PIL image, or an RGB array of height by width by channels.
            instructions: Words such as "add two", or what `parse` returns.
            caption: What the picture shows, such as "three sheep". It chooses the objects that are counted.
            boxes: The picture's labels, as in a manifest's `boxes` column. With many images, an entry for each.
            background: A picture to put the objects on, a colour, or "transparent".
            objects: In place of the editor's own.
            seed: The same seed gives the same picture.
            score: Without it the judge does not look, and `success` is None.
        """
        if not (hasattr(seed, "__index__") and 0 <= operator.index(seed) <= MAX_SEED):
            raise Refused(f"Bad seed {seed!r}. Give a whole number from 0 to {MAX_SEED}.")
        asked, is_many = paired(images, instructions, caption, boxes, background)
        records = self._read(asked, operator.index(seed), self._objects if objects is None else objects)
        for stage in (self._detect, self._plan, self._train, self._make, *([self._score] if score else [])):
            if waiting := {index: one for index, one in enumerate(records) if isinstance(one, _Record)}:
                for index, passed in zip(waiting, stage(list(waiting.values())), strict=True):
                    records[index] = passed
        if not is_many and isinstance(records[0], ItemError):
            raise records[0]
        results = EditResults(map(self._result, asked, records))
        return results if is_many else results[0]

    def _read(
        self, asked: list[Arguments], seed: int, objects: str | os.PathLike[str] | None
    ) -> list[_Record | ItemError]:
        given: dict[int, Any] = {id(value): value for one in asked for value in (one.image, one.background)}
        # A picture that serves many edits is decoded once, and the models see that it is one.
        decoded = cache(lambda identity: _with_digest(picture_of(given[identity])))
        bank_of = self._banks(None if objects is None else os.fspath(objects), seed)

        def read(arguments: Arguments) -> _Record | ItemError:
            try:
                known = known_of(arguments)
                edit, background = edit_of(arguments, known)
                if lack := self._method.lacks(self.pack, edit):
                    return lack
                source, digest = decoded(id(arguments.image))
                return _Record(
                    source=source,
                    known=known,
                    key=(digest, known),
                    edit=edit,
                    seed=seed,
                    background=None if background is None else decoded(id(background))[0],
                    bank=bank_of(tuple(classes_drawn(edit, known.caption, known.boxes))),
                )
            except InputError as error:
                return ItemError(str(error))

        return [read(arguments) for arguments in asked]

    def _new_banks(
        self, objects: str | os.PathLike[str] | None, seed: int
    ) -> Callable[[tuple[str, ...]], ObjectBank | None]:
        if objects is None or not self._method.uses_bank(self.pack, supplied=True):
            return lambda classes: None
        donors = DonorPictures(self._entries(os.fspath(objects)), self._files, supplied=True, salt=[seed])

        def bank_of(classes: tuple[str, ...]) -> ObjectBank | None:
            pictures = dict.fromkeys(picture for label in classes for picture in donors.choice(None, label))
            return ObjectBank(list(pictures), self._donor_picture) if classes else None

        return cache(bank_of)

    def _detect(self, records: list[_Record]) -> list[_Record | ItemError]:
        def find(new: list[_Record]) -> Iterable[tuple[int, Layout | ItemError]]:
            return enumerate(detect_layouts(self.models, self.settings, [(one.source, one.known) for one in new]))

        layouts = _remembered(self._layouts, records, find)
        return [_with(record, layout=layouts[record.key]) for record in records]

    def _plan(self, records: list[_Record]) -> list[_Record | ItemError]:
        def plan(record: _Record) -> Target:
            assert record.layout
            place = record.known.caption.place if record.known.caption else None
            return plan_target(record.layout, record.edit, record.seed, place, record.source)

        return in_threads(lambda record: _with(record, target=attempt(partial(plan, record))), records)

    def _train(self, records: list[_Record]) -> list[_Record | ItemError]:
        def train(new: list[_Record]) -> Iterable[tuple[int, BakedAdapter | ItemError]]:
            from qlcore.adapter.finetune import TrainingSample

            samples = [TrainingSample(one.source, one.layout) for one in new if one.layout]
            for index, trained in self._method.train(self.models, self.settings, samples):
                yield index, trained if isinstance(trained, ItemError) else trained.adapter

        needs = partial(self._method.uses_adapter, self.pack)
        adapters = _remembered(self._adapters, [record for record in records if needs(record.edit)], train)
        return [_with(record, adapter=adapters[record.key]) if needs(record.edit) else record for record in records]

    def _make(self, records: list[_Record]) -> list[_Record | ItemError]:
        made = []
        for part in self._portions(records):
            requests = [
                EditRequest(
                    picture=one.source,
                    target=one.target,
                    seed=one.seed,
                    adapter=one.adapter,
                    bank=one.bank,
                    background=one.background,
                )
                for one in part
                if one.target
            ]
            answers = dict(self._method.edit(self.models, self.settings, requests))
            made += [_with(record, edited=answers[index]) for index, record in enumerate(part)]
        return made

    def _score(self, records: list[_Record]) -> list[_Record | ItemError]:
        scored = []
        for part in self._portions(records):
            requests = [
                ScoreRequest(one.source, one.edited.picture, one.target, from_bank=bool(one.edited.donors))
                for one in part
                if one.edited and one.target
            ]
            answers = score_results(self.models, self.settings, requests)
            scored += [_with(record, scores=scores) for record, scores in zip(part, answers, strict=True)]
        return scored

    def _portions(self, records: list[_Record]) -> Iterable[list[_Record]]:
        return portions(
            records, EDITS_AT_ONCE, lambda one: one.source.width * one.source.height, pixels_at_once(self.pack)
        )

    def _result(self, arguments: Arguments, record: _Record | ItemError) -> EditResult:
        if isinstance(record, ItemError):
            return EditResult(instruction=arguments.text, error=str(record))
        assert record.layout and record.target and record.edited
        return EditResult(
            instruction=arguments.text,
            reading=reading(record.edit),
            source=record.source,
            image=record.edited.picture,
            objects=tuple(result_objects(record.layout, record.target, record.source, record.edited)),
            scores=record.scores,
            self_judged=self.pack.self_judged,
        )


def _with(record: _Record, **field: Any) -> _Record | ItemError:
    """The record with one more field filled, or the error that came in its place."""
    [value] = field.values()
    return value if isinstance(value, ItemError) else replace(record, **field)


def _with_digest(picture: Image.Image) -> tuple[Image.Image, Hashable]:
    return picture, (picture.size, hashlib.sha256(picture.tobytes()).digest())


def _remembered(
    memory: dict[Hashable, T],
    records: Sequence[_Record],
    make: Callable[[list[_Record]], Iterable[tuple[int, T | ItemError]]],
) -> dict[Hashable, T | ItemError]:
    """By key, something for each record's picture: from `memory`, or else made and left there."""
    found: dict[Hashable, T | ItemError] = {one.key: memory.pop(one.key) for one in records if one.key in memory}
    if new := list({one.key: one for one in records if one.key not in found}.values()):
        found |= {new[index].key: made for index, made in make(new)}
    memory |= {key: value for key, value in found.items() if not isinstance(value, ItemError)}
    for key in list(memory)[:-REMEMBERED]:
        del memory[key]
    return found
