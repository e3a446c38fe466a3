"""What a picture holds when one edit of it is planned."""

from dataclasses import dataclass, field

from PIL import Image

from qlcore.layout import Instance

Changes = tuple[list[Instance], list[Instance]]
"""What is erased, and what is drawn."""


@dataclass(frozen=True, kw_only=True)
class Contents:
    objects: tuple[Instance, ...]
    """Those that are counted."""
    others: tuple[Instance, ...]
    labelled: bool
    picture: Image.Image | None
    latest: tuple[Instance, ...] = ()
    """What the edit before drew."""
    appearance: dict[Instance, Instance | str] = field(default_factory=dict)
    """Of objects that earlier edits drew: the source's object whose pixels they have, or words for their looks."""

    @property
    def everything(self) -> tuple[Instance, ...]:
        return self.objects + self.others

    def may_edit(self, instance: Instance) -> bool:
        """Where labels were given, what only the detector saw is an obstacle and no more."""
        unlabelled = self.labelled and instance.annotation is None and instance not in self.objects
        return not instance.crowd and not unlabelled
