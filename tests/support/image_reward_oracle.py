"""Scores pictures with the `image-reward` package on random weights. Runs beside an old transformers.

Arguments: the package's folder and `small` or `full`. The working directory holds bert-base-uncased/ and
pairs.json, and receives ImageReward.pt and rewards.json.
"""

import importlib
import json
import sys
import types
from pathlib import Path

import torch

tools, size = sys.argv[1:]
sys.path.insert(0, tools)
# The package's __init__ imports training code and OpenAI's clip, which scoring does not need.
sys.modules["ImageReward"] = types.ModuleType("ImageReward")
sys.modules["ImageReward"].__path__ = [f"{tools}/ImageReward"]
sys.modules["clip"] = types.ModuleType("clip")
if size == "small":
    vit = importlib.import_module("ImageReward.models.BLIP.vit")
    blip = importlib.import_module("ImageReward.models.BLIP.blip_pretrain")
    blip.create_vit = lambda *_: (vit.VisionTransformer(embed_dim=128, depth=2, num_heads=2), 128)
# The remaining sizes are BERT's defaults.
bert = {"num_hidden_layers": 2 if size == "small" else 12, "vocab_size": 30524, "add_cross_attention": True}
Path("med_config.json").write_text(json.dumps(bert))

torch.manual_seed(0)
model = importlib.import_module("ImageReward.ImageReward").ImageReward("med_config.json").eval().requires_grad_(False)
# As initialised, it gives every picture nearly the same score and its norms are all alike, which would hide mistakes.
for weight in model.parameters():
    weight += torch.randn_like(weight) * (weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1)
torch.save(model.state_dict(), "ImageReward.pt")
pairs = json.loads(Path("pairs.json").read_text())
Path("rewards.json").write_text(json.dumps([model.score(prompt, picture) for picture, prompt in pairs]))
