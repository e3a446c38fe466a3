"""What a run is asked to do, and everything that can be refused before any picture is opened."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from qlcore.adapter.site import check_site
from qlcore.edits import Kind
from qlcore.errors import Refused, unknown
from qlcore.inputs import Entry, Instruction, read_instructions, read_manifest
from qlcore.methods import DEFAULT_METHOD, METHODS, Method, find_method
from qlcore.pack import Pack, load_pack
from qlcore.settings import Settings, resolve
from qlcore.weights import check_available, fingerprint
from tasks.common.keys import ADAPTER, Keys, roles_of
from tasks.common.shard import Setup, release

MAX_ROWS = 1_000_000
"""Of `results`, for one run."""
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The flow's parameters that decide what is made. Lists may be text with commas, as people type them."""

    manifest: str
    instructions: str | None = None
    models: str
    methods: list[str] | str | None = None
    seeds: list[int] | int | str = 0
    kinds: list[str] | str | None = None
    settings: Mapping[str, Any] | None = None
    limit: int | None = None
    made_by: str | None = None
    """Names the maker of the instruction set's `result` pictures, which are then scored in place of any editing."""


@dataclass(frozen=True, kw_only=True)
class CheckedRequest:
    """A job that has passed every check."""

    setup: Setup
    keys: Keys
    methods: dict[str, Method | None]
    """None stands for pictures made elsewhere."""
    seeds: list[int]
    instructions: list[tuple[Entry, list[Instruction]]]


def check(request: RunRequest) -> CheckedRequest:
    """Raises Refused. Loads no model and downloads nothing."""
    pack = load_pack(request.models)
    settings = resolve(pack.settings, request.settings or {})
    methods: dict[str, Method | None] = {}
    if request.made_by is None:
        methods |= {
            name: find_method(name)
            for name in listed(DEFAULT_METHOD if request.methods is None else request.methods, "methods")
        }
    elif request.made_by in METHODS or not request.made_by.strip():
        raise Refused(f"Pictures made elsewhere cannot go by the name {request.made_by!r}. Use their maker's own.")
    else:
        methods[request.made_by] = None
    seeds = _seeds(request.seeds)
    kinds = list(get_args(Kind)) if request.kinds is None else listed(request.kinds, "kinds")
    for kind in set(kinds) - set(get_args(Kind)):
        raise Refused(unknown("kind", kind, get_args(Kind)))
    if request.limit is not None and request.limit < 1:
        raise Refused(f"The limit is {request.limit}. Give at least 1.")

    entries = read_manifest(request.manifest)
    paired = zip(entries, read_instructions(request.instructions, entries), strict=True)
    wanted = (
        (entry, [instruction for instruction in asked if instruction.edit.kind in kinds]) for entry, asked in paired
    )
    instructions = [(entry, asked) for entry, asked in wanted if asked][: request.limit]
    if not instructions:
        raise Refused(f"The instructions ask for no {' or '.join(kinds)} edit. Add one.")
    if (rows := sum(len(asked) for _, asked in instructions) * len(methods) * len(seeds)) > MAX_ROWS:
        raise Refused(f"This is {rows:,} edits; the limit is {MAX_ROWS:,}. Split it into several runs.")
    _check_results(instructions, wanted=request.made_by is not None)

    roles = check_models(pack, settings, methods.values())
    fingerprints = {role: fingerprint(pack, role) for role in sorted(roles)}
    setup = Setup(pack=pack, settings=settings, fingerprints=fingerprints, release=release(), made_by=request.made_by)
    return CheckedRequest(
        setup=setup, keys=Keys(setup, methods), methods=methods, seeds=seeds, instructions=instructions
    )


def check_models(pack: Pack, settings: Settings, methods: Iterable[Method | None]) -> set[str]:
    """The roles that the methods need. Raises Refused if one is missing or does not fit."""
    roles = roles_of(methods)
    check_available(pack, roles)
    # Reading a hub model's config would fetch its weights, so that waits for the machine that needs them.
    if "ip_adapter" in roles and all(pack.model(role).folder for role in ADAPTER.roles):
        check_site(pack, settings)
    return roles


def listed(value: list[Any] | int | str, what: str) -> list[str]:
    words = re.findall(r"[^,\s]+", ",".join(map(str, value)) if isinstance(value, list) else str(value))
    if not words:
        raise Refused(f"The list of {what} is empty. Give at least one.")
    return list(dict.fromkeys(words))


def _seeds(value: list[int] | int | str) -> list[int]:
    words = listed(value, "seeds")
    for word in words:
        if not re.fullmatch("[0-9]{1,10}", word) or int(word) > MAX_SEED:
            raise Refused(f"Bad seed {word!r}. Give whole numbers from 0 to {MAX_SEED}, as in 0,1,2.")
    return list(dict.fromkeys(map(int, words)))


def _check_results(instructions: list[tuple[Entry, list[Instruction]]], *, wanted: bool) -> None:
    for entry, asked in instructions:
        for instruction in asked:
            if instruction.result and not wanted:
                raise Refused("The instructions have a `result` column. Use `ql score` for pictures made elsewhere.")
            if wanted and not instruction.result:
                raise Refused(f"{entry.image!r} has no picture to score for {instruction.text!r}. Name it in `result`.")
