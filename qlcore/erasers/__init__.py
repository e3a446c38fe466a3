"""Erasers fill a hole from what is around it, with no prompt. Importing this package loads none of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from qlcore.layout import Mask

if TYPE_CHECKING:
    from qlcore.models import Models

Bytes = NDArray[np.uint8]


class Eraser(Protocol):
    def __call__(self, picture_HWC: Bytes, hole_HW: Mask, avoid_HW: Mask, /) -> Bytes:
        """The picture, of any size, with the hole filled. `avoid` marks objects that must not be copied into it.

        It is called from several threads at once.
        """


def load_eraser(models: Models) -> Eraser:
    if models.pack.eraser is None:
        from qlcore.erasers.patch_match import erase

        return erase
    from qlcore.erasers import lama
    from qlcore.weights import locate

    return lama.load(locate(models.pack, "eraser"), models.device)
