"""An instruction as a typed value, and the layout that it asks for."""

from dataclasses import dataclass
from typing import Literal

from qlcore.layout import Instance

Kind = Literal["class", "scene", "count", "style"]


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """What an edit of one picture must show."""

    edit: Edit
    kept: tuple[Instance, ...]
    """Counted objects of the source that stay as they are."""
    drawn: tuple[Instance, ...]
    """New objects."""
    erased: tuple[Instance, ...]
    """Objects of the source that go, whether or not a new one takes their place."""
    bystanders: tuple[Instance, ...]
    """Other objects of the source, which are not counted."""
    target_class: str
    """The class that the instruction is about in the result."""
    prompt: str
    source_prompt: str
    """The source, described in the same way as `prompt` describes the result."""

    @property
    def objects(self) -> tuple[Instance, ...]:
        """The target layout."""
        return self.kept + self.drawn

    @property
    def labels(self) -> frozenset[str]:
        """The classes that are counted in the result. An erased class is, so that a leftover is an error."""
        return frozenset(instance.label for instance in self.objects + self.erased)
