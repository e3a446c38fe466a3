"""What a run is asked to do, and everything that can be refused before any picture is opened."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from qlcore.donors import read_objects
from qlcore.edits import Kind
from qlcore.errors import Refused, unknown
from qlcore.inputs import Entry, Instruction, read_instructions, read_manifest
from qlcore.limits import MAX_REQUESTS, MAX_SEED
from qlcore.methods import ADAPTER_ROLES, DEFAULT_METHOD, METHODS, Method, find_method
from qlcore.pack import Pack, load_pack
from qlcore.settings import Settings, resolve
from qlcore.weights import check_available, fingerprint
from tasks.common.keys import Keys, roles_of
from tasks.common.shard import Setup, release

Instructions = Sequence[tuple[Entry, list[Instruction]]]
"""Pictures, each with what is asked of it."""


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The flow's parameters that decide what is made. Lists may be text with commas, as people type them."""

    manifest: str
    instructions: list[str] | str | None = None
    """Files, or the words of one instruction each."""
    models: str
    methods: list[str] | str | None = None
    seeds: list[int] | int | str = 0
    kinds: list[str] | str | None = None
    settings: Mapping[str, Any] | None = None
    limit: int | None = None
    made_by: str | None = None
    """Names the maker of the instruction set's `result` pictures, which are then scored in place of any editing."""
    objects: str | None = None
    """A data set whose labelled objects edits may copy, in place of the manifest's own."""


@dataclass(frozen=True, kw_only=True)
class CheckedRequest:
    """A request that has passed every check."""

    request: RunRequest
    setup: Setup
    keys: Keys
    methods: dict[str, Method | None]
    """None stands for pictures made elsewhere."""
    variants: dict[str, dict[str, str]]
    """Each method's `variant` and `label`."""
    seeds: list[int]
    instructions: Instructions
    entries: list[Entry]
    """All of the manifest's, with or without instructions."""
    objects: list[Entry] | None

    @property
    def notes(self) -> list[str]:
        """What reading the manifest left out."""
        dataset = self.instructions[0][0].dataset
        return [dataset.notice] if dataset and dataset.notice else []

    @property
    def unreadable(self) -> list[str]:
        """The error of each instruction that could not be read."""
        return list(dict.fromkeys(one.error for _, asked in self.instructions for one in asked if one.error))


def check(request: RunRequest, asked: Instructions | None = None) -> CheckedRequest:
    """Raises Refused. Loads no model and downloads nothing.

    `asked` stands in for reading the manifest and the instructions, where the caller has planned the edits itself.
    """
    pack = load_pack(request.models)
    settings = resolve(pack.settings, request.settings or {})
    methods, seeds, kinds = _methods(request), _seeds(request.seeds), _kinds(request.kinds)
    if request.limit is not None and request.limit < 1:
        raise Refused(f"The limit is {request.limit}. Give at least 1.")

    if asked is None:
        entries = read_manifest(request.manifest)
        asked = list(zip(entries, read_instructions(request.instructions, entries), strict=True))
    wanted = ((entry, [one for one in its if not one.edit or one.edit.kind in kinds]) for entry, its in asked)
    instructions = [(entry, its) for entry, its in wanted if its][: request.limit]
    if not instructions:
        raise Refused(f"The instructions ask for no {' or '.join(kinds)} edit. Add one.")
    if (rows := sum(len(its) for _, its in instructions) * len(methods) * len(seeds)) > MAX_REQUESTS:
        raise Refused(f"This is {rows:,} edits; the limit is {MAX_REQUESTS:,}. Split it into several runs.")
    _check_results(instructions, wanted=request.made_by is not None)
    objects = read_objects(request.objects) if request.objects else None

    roles = check_models(pack, settings, methods.values())
    fingerprints = {role: fingerprint(pack, role) for role in sorted(roles)}
    setup = Setup(
        pack=pack,
        settings=settings,
        methods=[name for name, method in methods.items() if method],
        fingerprints=fingerprints,
        release=release(),
        made_by=request.made_by,
    )
    keys = Keys(setup)
    return CheckedRequest(
        request=request,
        setup=setup,
        keys=keys,
        methods=methods,
        variants={name: keys.variant(name, method) for name, method in methods.items()},
        seeds=seeds,
        instructions=instructions,
        entries=[entry for entry, _ in asked],
        objects=objects,
    )


def check_models(pack: Pack, settings: Settings, methods: Collection[Method | None]) -> set[str]:
    """The roles that the methods need. Raises Refused if the files of one are missing or do not fit."""
    roles = roles_of(pack, settings, methods)
    check_available(pack, roles)
    # Reading a hub model's config would fetch its weights, so that waits for the machine that needs them.
    if not any(ref.hub for role in (*ADAPTER_ROLES, "inpainter") if (ref := pack.model(role))):
        for method in filter(None, methods):
            method.check(pack, settings)
    return roles


def listed(value: list[Any] | int | str, what: str) -> list[str]:
    words = re.findall(r"[^,\s]+", ",".join(map(str, value)) if isinstance(value, list) else str(value))
    if not words:
        raise Refused(f"The list of {what} is empty. Give at least one.")
    return list(dict.fromkeys(words))


def _methods(request: RunRequest) -> dict[str, Method | None]:
    if request.made_by is None:
        names = listed(DEFAULT_METHOD if request.methods is None else request.methods, "methods")
        return {name: find_method(name) for name in names}
    if request.made_by in METHODS or not request.made_by.strip():
        raise Refused(f"Pictures made elsewhere cannot go by the name {request.made_by!r}. Use their maker's own.")
    return {request.made_by: None}


def _seeds(value: list[int] | int | str) -> list[int]:
    words = listed(value, "seeds")
    for word in words:
        if not re.fullmatch("[0-9]{1,10}", word) or int(word) > MAX_SEED:
            raise Refused(f"Bad seed {word!r}. Give whole numbers from 0 to {MAX_SEED}, as in 0,1,2.")
    return list(dict.fromkeys(map(int, words)))


def _kinds(value: list[str] | str | None) -> list[str]:
    kinds = list(get_args(Kind)) if value is None else listed(value, "kinds")
    for kind in set(kinds) - set(get_args(Kind)):
        raise Refused(unknown("kind", kind, get_args(Kind)))
    return kinds


def _check_results(instructions: Instructions, *, wanted: bool) -> None:
    for entry, asked in instructions:
        for instruction in asked:
            if instruction.result and not wanted:
                raise Refused("The instructions have a `result` column. Use `ql score` for pictures made elsewhere.")
            if wanted and instruction.edit and not instruction.result:
                raise Refused(f"{entry.image!r} has no picture to score for {instruction.text!r}. Name it in `result`.")
