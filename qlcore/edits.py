"""An instruction as a typed value, and the layout that it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from qlcore.boxes import Box
from qlcore.layout import Instance

Kind = Literal["class", "scene", "count", "style", "attribute", "layout"]
Operation = Literal["add", "remove", "set", "move", "resize", "swap", "line up"]
Region = Literal[
    "left", "right", "top", "bottom", "middle", "front", "back", "top left", "top right", "bottom left", "bottom right"
]
"""A part of the picture, as its viewer sees it."""
Relation = Literal[
    "left of", "right of", "above", "below", "on", "in", "next to", "in front of", "behind", "between", "with"
]
Direction = Literal["left", "right", "up", "down"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Which:
    """A description that chooses among the objects of a class."""

    count: int | None = None
    """How many objects the words mean: 1 for "the brown dog". None: all that fit."""
    side: Region | None = None
    size: Literal["largest", "smallest", "tallest", "shortest"] | None = None
    rank: int | None = None
    """With `side` or `size`: 2 for "the second from the right"."""
    colour: str | None = None
    relation: Relation | None = None
    anchors: "tuple[Reference, ...] | None" = None
    """What `relation` is to."""
    looks: str | None = None
    """What the words say that boxes and colours cannot tell, such as "old". It is never used to choose."""
    previous: bool | None = None
    """The objects that the edit before drew or changed: "it" in "add a cat and make it black"."""


@dataclass(frozen=True, slots=True)
class Reference:
    """Objects that an instruction mentions besides its subject."""

    label: str | None
    """None: the objects of the caption."""
    which: Which | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Where:
    """Where objects are to be: by other objects, in a part of the picture, further in a direction, or in a box."""

    relation: Relation | None = None
    anchors: tuple[Reference, ...] | None = None
    on: Reference | None = None
    """What to stand on besides: the table in "on the table next to the cup"."""
    region: Region | None = None
    direction: Direction | None = None
    distance: float | None = None
    """With `direction`: a share of the picture's side. None: the usual distance."""
    box: Box | None = None
    """In 0..1, or in pixels."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """What an instruction asks of any picture. Class names are lower-case and singular."""

    kind: Kind
    subject: str | None = None
    """The class acted on. None: every object of the caption."""
    into: str | None = None
    """Class edits: the new class."""
    number: int | None = None
    """How many objects change (None: all). Count edits: the operand (None with "remove": all)."""
    operation: Operation | None = None
    """Count edits: add, remove or set. Layout edits: move, resize, swap or line up."""
    scene: str | None = None
    """Scene edits: the place with its preposition, such as "on a beach"."""
    style: str | None = None
    """Style edits: what follows "in the style of"."""
    prompt: str | None = None
    """Replaces the generated prompt."""
    description: str | None = None
    """What new objects are to look like, such as "small brown donkey". It goes to the prompt, not the detector."""
    background: str | None = None
    """Scene edits that draw nothing: `#rrggbb`, `transparent`, or `picture` for one that the user supplies."""
    colour: str | None = None
    """Attribute edits: a CSS colour name."""
    material: str | None = None
    """Attribute edits: such as "wood"."""
    which: Which | None = None
    """Chooses among the objects of `subject`."""
    total: int | None = None
    """Class edits: how many new objects replace the chosen ones. None: one each."""
    where: Where | None = None
    """Additions and moves: where to."""
    scale: float | None = None
    """Resizing: the new side over the old."""
    other: Reference | None = None
    """Swaps: what the subject changes places with. None: the subject is two objects."""
    keep: tuple[Reference, ...] | None = None
    """Objects that the edit must leave as they are."""
    then: "Edit | None" = None
    """The next edit of the same instruction."""

    @property
    def steps(self) -> "tuple[Edit, ...]":
        """This edit and those that follow it, each without its `then`."""
        return (replace(self, then=None), *self.then.steps) if self.then else (self,)


def chain(steps: Sequence[Edit]) -> Edit:
    """The one Edit whose `steps` these are."""
    return replace(steps[0], then=chain(steps[1:]) if steps[1:] else None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """What an edit of one picture must show."""

    edit: Edit
    kept: tuple[Instance, ...]
    """Counted objects of the source that stay as they are."""
    drawn: tuple[Instance, ...]
    """New objects. In a class, attribute or layout edit, `drawn[i]` is what becomes of `erased[i]`."""
    erased: tuple[Instance, ...]
    """Objects of the source that go, whether or not a new one takes their place."""
    bystanders: tuple[Instance, ...]
    """Other objects of the source, which are not counted."""
    target_class: str
    """The class that the instruction is about in the result."""
    prompt: str
    source_prompt: str
    """The source, described in the same way as `prompt` describes the result."""
    steps: "tuple[Target, ...]" = ()
    """Of an instruction with several edits: each one's own target, in order. The fields above are their net effect."""

    @property
    def objects(self) -> tuple[Instance, ...]:
        """The target layout."""
        return self.kept + self.drawn

    @property
    def labels(self) -> frozenset[str]:
        """The classes that are counted in the result. An erased class is, so that a leftover is an error."""
        return frozenset(instance.label for instance in self.objects + self.erased)
