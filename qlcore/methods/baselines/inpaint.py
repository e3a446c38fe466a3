"""What a user would do by hand: the pack's inpainter, called once with the planned masks, and the rest pasted back.

Nothing is erased first, checked or repaired, and there is no adapter. Every step is guided and runs the whole UNet,
so the picture is that of one call of diffusers' pipeline.
"""

from collections.abc import Iterator, Sequence

from PIL import Image

from qlcore import inpainters
from qlcore.canvas import Size
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.inpainters import InpaintRequest
from qlcore.layout import Mask, cover
from qlcore.methods.anchored.backgrounds import foreground
from qlcore.methods.anchored.drawing import prompt_for, region
from qlcore.methods.anchored.scenes import scene_prompt
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.settings import Settings, resolve

CHUNK = 32


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest]
) -> Iterator[tuple[int, Edited | ItemError]]:
    models.keep_only(*inpainters.loaders(models.pack))
    changes = {"anchored.steps": settings.edit.steps}
    plain = resolve(settings.model_dump(), inpainters.AS_DIFFUSERS, changes)
    for start in range(0, len(requests), CHUNK):
        chunk = requests[start : start + CHUNK]
        answers = inpainters.inpaint(models, plain, [as_inpainting(models, settings, request) for request in chunk])
        for index, (request, answer) in enumerate(zip(chunk, answers, strict=True), start):
            if isinstance(answer, ItemError):
                yield index, answer
                continue
            size = request.picture.size
            drawing = answer.picture.resize(size, Image.Resampling.LANCZOS)
            picture = Image.composite(drawing, request.picture, Image.fromarray(mask_of(request.target, size)))
            yield index, Edited(picture=picture, unet_passes=answer.passes)


def as_inpainting(models: Models, settings: Settings, request: EditRequest) -> InpaintRequest:
    target, size = request.target, inpainters.inpaint_canvas(models.pack, settings, request.picture.size)
    kind = target.edit.kind
    prompt = prompt_for(target.edit, target.drawn) if target.drawn else ""
    return InpaintRequest(
        request.picture.resize(size, Image.Resampling.LANCZOS),
        mask_of(target, size),
        {"scene": scene_prompt(target), "style": target.prompt}.get(kind, prompt),
        settings.anchored.style_strength if kind == "style" else settings.anchored.class_strength,
        request.seed,
        verbatim=kind == "style" or bool(target.edit.prompt),
    )


def mask_of(target: Target, size: Size) -> Mask:
    if target.edit.kind in ("scene", "style"):
        return ~cover(foreground(target) if target.edit.kind == "scene" else (), size)
    free_HW = cover([part for one in target.drawn + target.erased for part in region(one)], size)
    return free_HW & ~cover(target.kept, size)
