"""Strict loading of a diffusers or transformers model from its folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from qlcore.errors import Refused


def load_frozen(model_class: Any, folder: Path, device: torch.device, dtype: torch.dtype) -> Any:
    """The model, frozen, from safetensors that hold exactly its weights."""
    library = model_class.__module__.partition(".")[0]
    import_module(f"{library}.utils.logging").disable_progress_bar()
    model, found = model_class.from_pretrained(
        folder,
        variant="fp16" if any(folder.glob("*.fp16*.safetensors")) else None,
        use_safetensors=True,
        output_loading_info=True,
        dtype=dtype,
    )
    for problem in ("missing", "unexpected", "mismatched"):
        if keys := sorted(map(str, found[f"{problem}_keys"])):
            raise Refused(f"The weights in {folder} do not fit their config: {len(keys)} {problem}, such as {keys[0]}.")
    return model.to(device).eval().requires_grad_(False)
