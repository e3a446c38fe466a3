"""Made-up runs with their files."""

import hashlib
import io

import numpy as np
from PIL import Image
from safetensors.numpy import save

from storage.schemas import ADAPTERS, EDITS
from tests.support.history import outcome, record_run


def key(name):
    return hashlib.md5(name.encode()).hexdigest()


def png(name):
    Image.frombytes("L", (8, 4), key(name).encode()).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def files_of(name):
    """The result, the source and the adapter of an edit."""
    edit, picture = key(f"edit of {name}"), key(name)
    return f"edits/{edit[:2]}/{edit}.png", f"sources/{picture}.png", f"adapters/{key(picture)}.safetensors"


def make(store, name, image=None):
    """Store an edit of the pixels `name`, which lie at `image`. Returns its outcome."""
    output, source, adapter = files_of(name)
    keys = {"edit_key": key(f"edit of {name}"), "adapter_key": key(key(name)), "output": output, "source": source}
    store.put(source, png(name))
    store.put(adapter, save({"weight": np.arange(8.0)}))
    store.commit(ADAPTERS, [{"adapter_key": keys["adapter_key"], "path": adapter}])
    store.put(output, png(output))
    store.commit(EDITS, [keys])
    return outcome(image or name, **keys, image_key=key(name), input_key=key(name))


def run(store, run_id, **pixels_at):
    rows = [make(store, name, image) for image, name in pixels_at.items()]
    record_run(store, run_id, rows)
    return rows
