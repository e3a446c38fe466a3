"""An instruction as a typed value, and the layout that it asks for."""

from dataclasses import dataclass
from typing import Literal

from qlcore.layout import Instance

Kind = Literal["class", "scene", "count", "style", "attribute", "layout"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """What an instruction asks of any picture. Class names are lower-case and singular."""

    kind: Kind
    subject: str | None = None
    """The class acted on. None: every object of the caption."""
    into: str | None = None
    """Class edits: the new class."""
    number: int | None = None
    """Class edits: how many change (None: all). Count edits: the operand (None with "remove": all)."""
    operation: Literal["add", "remove", "set"] | None = None
    """Count edits only."""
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
    then: "Edit | None" = None
    """The next edit of the same instruction."""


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
