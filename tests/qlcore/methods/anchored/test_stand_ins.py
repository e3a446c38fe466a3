"""With stand-ins that return a photograph's true pixels, our own code must not make their answer worse."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from qlcore.edits import Edit
from qlcore.methods.anchored import canvas
from qlcore.planner import plan_target
from tests.support.photographs import drive, labelled, pavement, psnr, table, with_ball

REMOVE = Edit(kind="count", operation="remove", number=1)
SCENES = [(pavement, (230, 120, 330, 220)), (table, (30, 250, 100, 320))]
SDXL_SIZE = {"canvas.size": 1024}


def around(box_px):
    """The edited region: the object, and the ground on which its shadow falls."""
    x0, y0, x1, y1 = box_px
    return x0 - 8, y0 - 8, x1 + (x1 - x0) // 5, y1 + (y1 - y0) // 5


def true_eraser(source, truth):
    def erase(window, hole, avoid):
        cost = cv2.matchTemplate(np.asarray(source), window, cv2.TM_SQDIFF)
        top, left = np.unravel_index(cost.argmin(), cost.shape)
        return np.where(hole[..., None], np.asarray(truth)[top:, left:][: len(hole), : hole.shape[1]], window)

    return erase


@pytest.fixture
def true_inpainter(monkeypatch):
    """Gives the truth within the mask, and shifts the colours of its whole answer by `drift`, as a VAE does."""
    canvases, inpaint = [], canvas.Canvas.inpaint
    monkeypatch.setattr(canvas.Canvas, "inpaint", lambda self, *a, **k: canvases.append(self) or inpaint(self, *a, **k))

    def make(truth, drift):
        def answer(request):
            true, given = canvases[-1].pixels(truth), np.asarray(request.picture, np.float32)
            part = np.s_[: len(true), : true.shape[1]]
            given[part] = np.where(request.mask[part][..., None], true, given[part])
            return Image.fromarray((given + drift).clip(0, 255).round().astype(np.uint8))

        return answer

    return make


@pytest.mark.parametrize(("ground", "box_px"), SCENES)
def test_a_true_fill_comes_through_and_takes_the_shadow_along(ground, box_px):
    truth = ground()
    source, ball = with_ball(truth, box_px)
    result = drive(source, plan_target(labelled(ball), REMOVE, 0), eraser=true_eraser(source, truth))
    assert psnr(source, truth, around(box_px)) < 20
    assert psnr(result.picture, truth, around(box_px)) > 35
    assert result.objects == ()


@pytest.mark.parametrize("drift", [0, 6])
@pytest.mark.parametrize(("ground", "box_px"), SCENES)
def test_a_true_inpainting_of_a_hole_is_not_pulled_back_to_a_bad_fill(ground, box_px, drift, true_inpainter):
    truth = ground()
    source, ball = with_ball(truth, box_px)
    target = plan_target(labelled(ball), REMOVE, 0)

    def smear(window, hole, avoid):
        return np.where(hole[..., None], window[~hole].mean(0).astype(np.uint8), window)

    result = drive(source, target, eraser=smear, inpainter=true_inpainter(truth, drift), settings=SDXL_SIZE)
    assert psnr(result.picture, truth, around(box_px)) > 35


@pytest.mark.parametrize("drift", [0, 6])
@pytest.mark.parametrize(("ground", "box_px"), SCENES)
def test_a_drawn_object_keeps_its_shadow(ground, box_px, drift, true_inpainter):
    source = ground()
    truth, ball = with_ball(source, box_px)
    target = plan_target(labelled(ball), REMOVE, 0)
    target = replace(target, erased=(), drawn=(replace(ball, mask=None, annotation=None),))
    result = drive(source, target, eraser=None, inpainter=true_inpainter(truth, drift), settings=SDXL_SIZE)
    assert psnr(result.picture, truth, around(box_px)) > 35
    assert (np.asarray(result.picture) == np.asarray(source))[: box_px[1] - 40].all()
