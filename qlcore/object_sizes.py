"""How large common things are, and where they are found. Perspective turns this into a size in a picture."""

from typing import Literal, NamedTuple

Setting = Literal["ground", "table", "wall", "air"]


class Usual(NamedTuple):
    height: float
    """In metres, as the thing usually stands or lies."""
    aspect: float
    """Its box's width over its height, from a usual viewpoint."""
    setting: Setting


CAMERA_HEIGHT: dict[Setting, float] = {"ground": 1.6, "table": 0.45}
"""In metres above the surface. Things on walls and in the air stand on none."""

_SIZES: dict[Setting, dict[str, tuple[float, float]]] = {
    "ground": {
        "person": (1.7, 0.4), "bicycle": (1.05, 1.3), "car": (1.5, 1.8), "motorcycle": (1.2, 1.2), "bus": (3.1, 1.6),
        "train": (4, 2), "truck": (2.6, 1.6), "boat": (1.8, 2), "fire hydrant": (0.8, 0.55),
        "parking meter": (1.4, 0.45), "bench": (0.85, 1.7), "bird": (0.3, 1.2), "cat": (0.35, 1.2), "dog": (0.55, 1.1),
        "horse": (1.9, 1), "sheep": (0.85, 1.25), "cow": (1.45, 1.4), "elephant": (2.8, 1.1), "bear": (1.1, 1.25),
        "zebra": (1.5, 1.2), "giraffe": (4.8, 0.65), "backpack": (0.45, 0.8), "umbrella": (1, 1.5),
        "handbag": (0.35, 0.9), "suitcase": (0.65, 0.85), "sports ball": (0.2, 1), "skateboard": (0.25, 1.8),
        "snowboard": (0.6, 1.6), "surfboard": (0.8, 2), "ski": (0.4, 2.5),
        "chair": (0.9, 0.7), "couch": (0.9, 1.8),
        "potted plant": (0.7, 0.8), "bed": (1, 1.8), "dining table": (0.8, 1.8), "toilet": (0.75, 0.7),
        "oven": (0.9, 0.85), "refrigerator": (1.75, 0.5),
    },
    "table": {
        "bottle": (0.24, 0.35), "wine glass": (0.19, 0.45), "cup": (0.11, 0.85), "fork": (0.08, 1.5),
        "knife": (0.08, 1.6), "spoon": (0.08, 1.4), "bowl": (0.11, 1.6), "banana": (0.11, 1.3), "apple": (0.08, 1),
        "sandwich": (0.1, 1.4), "orange": (0.08, 1), "broccoli": (0.09, 1.1), "carrot": (0.07, 1.3),
        "hot dog": (0.09, 1.6), "pizza": (0.18, 1.7), "donut": (0.07, 1.25), "cake": (0.15, 1.3), "egg": (0.055, 0.8),
        "tv": (0.45, 1.25), "laptop": (0.26, 1.3), "mouse": (0.045, 1.4), "remote": (0.08, 1.3),
        "keyboard": (0.13, 2.6), "cell phone": (0.1, 0.9), "microwave": (0.3, 1.5), "toaster": (0.2, 1.2),
        "sink": (0.22, 2.2), "book": (0.18, 1), "vase": (0.28, 0.55), "scissors": (0.12, 1.1),
        "teddy bear": (0.32, 0.85), "hair drier": (0.2, 1), "toothbrush": (0.14, 0.6),
    },
    "wall": {"clock": (0.35, 1), "stop sign": (0.75, 0.95), "traffic light": (1, 0.45), "tie": (0.45, 0.3)},
    "air": {"airplane": (10, 2.6), "kite": (1, 1.3), "frisbee": (0.18, 1.5), "tennis racket": (0.5, 0.9),
            "baseball bat": (0.5, 1), "baseball glove": (0.25, 1)},
}  # fmt: skip

USUAL = {label: Usual(*size, setting) for setting, sizes in _SIZES.items() for label, size in sizes.items()}
