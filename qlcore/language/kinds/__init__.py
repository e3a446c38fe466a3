"""One reader for each kind of edit. Each gives the edits that an Order asks for, or raises NotUnderstood."""

from collections.abc import Callable

from qlcore.edits import Edit
from qlcore.language.kinds import attribute, count, layout, replacement, scene, style
from qlcore.language.orders import Order

READERS: tuple[Callable[[Order], list[Edit]], ...] = (
    style.read,
    scene.read,
    layout.read,
    attribute.read,
    count.read,
    replacement.read,
)
"""In the order in which they are tried: "turn it into a cartoon" and "turn it into gold" name no new class."""
