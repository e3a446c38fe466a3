"""Real photographs with objects of known shape set into them, and stand-ins for the models."""

from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ql_edit.demo.photographs import coffee, street
from qlcore.inpainters import Inpainted, InpaintRequest
from qlcore.layout import Instance, Layout
from qlcore.methods.anchored import _edit
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.scheduling import DetectRequest
from qlcore.methods.request import EditRequest
from qlcore.settings import resolve


def pavement():
    return Image.open(street().path).convert("RGB").crop((250, 780, 810, 1080))


def table():
    return Image.open(coffee().path).convert("RGB")


def with_ball(picture, box_px, label="ball", colour=(40, 70, 200), shadow=True, annotation=0):
    """The picture with a striped ball and its shadow, and that ball."""
    x0, y0, x1, y1 = box_px
    width, height = x1 - x0, y1 - y0
    picture = picture.copy()
    if shadow:
        shade = Image.new("L", picture.size)
        ImageDraw.Draw(shade).ellipse(
            (x0 + 0.1 * width, y1 - 0.15 * height, x1 + 0.12 * width, y1 + 0.07 * height), 140
        )
        picture.paste("black", mask=shade.filter(ImageFilter.GaussianBlur(width / 80)))
    shape = Image.new("L", (width, height))
    ImageDraw.Draw(shape).ellipse((0, 0, width - 1, height - 1), 255)
    stripes = 0.75 + 0.25 * (np.arange(width) // max(width // 12, 2) % 2)
    picture.paste(Image.fromarray(np.uint8(np.ones((height, 1, 1)) * stripes[:, None] * colour)), (x0, y0), shape)
    box = tuple(np.divide(box_px, picture.size * 2).tolist())
    return picture, Instance(label, box, mask=np.asarray(shape) > 0, annotation=annotation)


def labelled(*objects, others=()):
    return Layout(caption="", objects=objects, others=tuple(others), labelled=True)


def psnr(picture, truth, box_px):
    difference = np.asarray(picture.crop(box_px), float) - np.asarray(truth.crop(box_px))
    return 10 * np.log10(255**2 / max(np.square(difference).mean(), 1e-9))


def drive(picture, target, *, eraser, inpainter=None, detector=None, settings=None, **request):
    """One `anchored` edit, with functions in place of the models. Without a detector, no class is known."""
    pack = SimpleNamespace(name="stand-in", draws=inpainter is not None, segmenter=None, inpainter=None)
    asked = EditRequest(picture=picture, target=target, seed=0, **request)
    steps = _edit(EditContext(pack, resolve(settings or {}), asked, eraser, None if detector else frozenset()))
    try:
        need = next(steps)
        while True:
            if isinstance(need, InpaintRequest):
                need = steps.send(Inpainted(inpainter(need), 1))
            else:
                assert isinstance(need, DetectRequest)
                need = steps.send(detector(need.picture) if detector else [])
    except StopIteration as finished:
        return finished.value
