"""Scene edits that draw nothing: the objects on a plain colour, on another picture, or on nothing."""

from collections.abc import Sequence

from PIL import Image, ImageOps

from qlcore.boxes import area, grow, intersections
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.layout import Instance, cover_window
from qlcore.methods.anchored.check import Check
from qlcore.methods.anchored.repair import Attempt
from qlcore.methods.anchored.scheduling import Steps
from qlcore.occlusion import GRID, SURFACES
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.pixels import dilate
from qlcore.retouch.shadows import ground_shadow

PROMINENT = 0.5
"""An uncounted object of at least this share of the largest counted one's area is part of the subject."""


class Background:
    def __init__(self, source: Image.Image, target: Target, picture: Image.Image | None) -> None:
        self.source, self.background, self.picture = source, str(target.edit.background), picture
        self.objects = foreground(target)

    def first(self) -> Steps[Attempt[None]]:
        yield from ()
        size, cutout = self.source.size, lifted(self.source, self.objects)
        if self.background == "transparent":
            result = on_transparency(cutout, size)
        else:
            result = self._ground()
            result.paste(cutout.image, cutout.corner, cutout.image)
        return Attempt(result, {one: one for one in self.objects}, None)

    def repair(self, best: Attempt[None], found: Check, round_: int) -> Steps[None]:
        """The user chose the background, so whatever the detector sees in it stays."""
        yield from ()

    def _ground(self) -> Image.Image:
        if self.background != "picture":
            return Image.new("RGB", self.source.size, self.background)
        if self.picture is None:
            raise ItemError("The edit needs a background picture. Name one in the `background` column.")
        ground = ImageOps.fit(self.picture, self.source.size, Image.Resampling.LANCZOS)
        for one in self.objects:
            if (cutout := Cutout.lift(self.source, [one])) and (shadow := ground_shadow(cutout, one.label, ground)):
                ground.paste(shadow.image, shadow.corner, shadow.image)
        return ground


def foreground(target: Target) -> list[Instance]:
    """The counted objects, and what belongs with them: a rider, a bowl's contents, or the train that people board."""
    objects = list(target.kept)
    left = [one for one in target.bystanders if not one.crowd and one.label not in SURFACES and one.mask is not None]
    if objects and target.edit.subject is None:
        least = PROMINENT * max(area(one.box) for one in objects)
        objects += [one for one in left if area(one.box) >= least]
    while joined := [one for one in left if one not in objects and any(_touch(one, other) for other in objects)]:
        objects += joined
    return objects


def lifted(picture: Image.Image, objects: Sequence[Instance]) -> Cutout:
    for one in objects:
        if one.mask is None:
            raise ItemError(
                f"The {one.label} has no outline to cut it out by. Give it a polygon, or use a pack with SAM."
            )
    if not objects or not (cutout := Cutout.lift(picture, objects)):
        raise ItemError("The picture has no object to keep in front of a new background.")
    return cutout


def on_transparency(cutout: Cutout, size: tuple[int, int]) -> Image.Image:
    picture = Image.new("RGBA", size, (255, 255, 255, 0))
    # The colour under a transparent pixel would give away the background that was removed.
    picture.paste(cutout.image, cutout.corner, cutout.image.getchannel("A").point(lambda level: 255 * (level > 0)))
    return picture


def _touch(one: Instance, other: Instance) -> bool:
    """Whether the smaller one borders on the other for a good part, as what is held, worn or contained does."""
    small, large = sorted((one, other), key=lambda instance: area(instance.box))
    if not intersections([small.box], [large.box]).any():
        return False
    window = grow(small.box, 0.15)
    near_HW = dilate(cover_window([small], window, GRID), 4)
    return bool((near_HW & cover_window([large], window, GRID)).sum() > 0.05 * near_HW.sum())
