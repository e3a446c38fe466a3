"""A store of made-up edits that have pictures: coloured blocks on grey, exactly where the labels say."""

from PIL import Image

from qlcore.boxes import to_pixels
from qlcore.images import encode_png
from tests.support.history import outcome

SIZE = (96, 64)
COLOURS = {"dog": (200, 120, 0), "cat": (0, 0, 200), "tree": (0, 160, 0)}
PLACES = [[0.125, 0.25, 0.375, 0.75], [0.5, 0.5, 0.75, 0.875]]
TREE = [0.75, 0.0, 1.0, 0.375]


def picture(store, label, *, tree):
    path = f"pictures/{label}-{tree}.png"
    if not store.exists(path):
        canvas = Image.new("RGB", SIZE, "grey")
        for name, box in [(label, box) for box in PLACES] + [("tree", TREE)] * tree:
            canvas.paste(COLOURS[name], to_pixels(box, SIZE))
        store.put(path, encode_png(canvas))
    return path


def pictured(store, *asked, tree_survives=True, **columns):
    """The outcome of turning two dogs beside a tree into cats."""
    files = {"source": picture(store, "dog", tree=True), "output": picture(store, "cat", tree=tree_survives)}
    target = {"target_boxes": PLACES, "target_labels": ["cat"] * 2, "target_count": 2}
    found = {"found_boxes": PLACES[:1], "found_labels": ["cat"], "found_count": 1}
    return outcome(*asked, **files | target | found | {"other_boxes": [TREE], "other_labels": ["tree"]} | columns)
