"""A small ONNX network with the signature of LaMa's export. It fills a hole with the mean of what it is shown."""

from pathlib import Path

import onnx
import onnx.parser

GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
lama (float[batch, 3, {side}, {side}] image, float[batch, 1, {side}, {side}] mask)
    => (float[batch, 3, {side}, {side}] output) {{
    one = Constant<value = float {{1}}>()
    scale = Constant<value = float {{{scale}}}>()
    known = Sub(one, mask)
    shown = Mul(image, known)
    colour = GlobalAveragePool(shown)
    share = GlobalAveragePool(known)
    mean = Div(colour, share)
    fill = Mul(mean, mask)
    whole = {whole}
    output = Mul(whole, scale)
}}
"""


def write_stand_in(path: Path, side: int | str = 512, scale: int = 255, whole: str = "Add(shown, fill)") -> Path:
    """The defaults are those of the `sdxl` pack's file. A name for `side` leaves the size open."""
    onnx.save(onnx.parser.parse_model(GRAPH.format(side=side, scale=scale, whole=whole)), path)
    return path
