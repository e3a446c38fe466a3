import os
import shutil

import pytest
from huggingface_hub import constants

from qlcore import weights
from qlcore.errors import Refused
from qlcore.pack import load_pack
from qlcore.weights import check_available, fingerprint, locate
from tests.support.packs import published, write_pack


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty hub cache, with the hub out of reach."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


def cache(hub, ref, names):
    snapshot = hub / f"models--{ref.hub.replace('/', '--')}" / "snapshots" / ref.revision
    for name in names:
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / name).touch()
    return snapshot


def test_a_fingerprint_follows_content_and_not_place(tmp_path, mini):
    shutil.copytree(locate(mini, "backbone"), tmp_path / "moved")
    shutil.copy(locate(mini, "ip_adapter"), tmp_path / "renamed.safetensors")
    (tmp_path / "moved/.cache").mkdir()
    (tmp_path / "moved/.cache/download.json").touch()
    pack = write_pack(tmp_path, backbone={"folder": "moved"}, ip_adapter={"folder": ".", "path": "renamed.safetensors"})
    for role in ("backbone", "ip_adapter"):
        assert fingerprint(pack, role) == fingerprint(mini, role)
    (tmp_path / "moved/scheduler/scheduler_config.json").write_text("{}")
    assert fingerprint(pack, "backbone") != fingerprint(mini, "backbone")


def test_a_remembered_hash_notices_new_content_of_the_same_size_and_date(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "HASH_CACHE_BYTES", 0)
    monkeypatch.setattr(weights, "user_cache_path", lambda _: tmp_path / "cache")
    file = tmp_path / "a.safetensors"
    pack = write_pack(tmp_path, ip_adapter={"folder": ".", "path": file.name})
    prints = []
    for content in (b"one", b"two"):
        (new := tmp_path / "new").write_bytes(content)
        os.utime(new, (0, 0))
        new.replace(file)
        prints += [fingerprint(pack, "ip_adapter"), fingerprint(pack, "ip_adapter")]
    assert prints[0] == prints[1] != prints[2] == prints[3]
    assert len(list((tmp_path / "cache/hashes").iterdir())) == 2


def test_a_pinned_fingerprint_needs_no_files_and_covers_options_and_stand_ins(tmp_path, offline):
    pack = load_pack("sdxl")
    judge = pack.judge.model_dump(exclude_defaults=True)
    changes = [
        {},
        {"judge": judge | {"revision": "0" * 40}},
        {"judge": judge | {"threshold": 0.8}},
        {"open_judge": None},
    ]
    packs = [write_pack(tmp_path, "sdxl", **change) for change in changes]
    assert len({fingerprint(one, "judge") for one in packs}) == len(changes)
    assert len({fingerprint(one, "backbone") for one in packs}) == 1


def test_the_default_packs_models_keep_the_fingerprints_that_stores_hold(offline):
    pack = load_pack("sdxl")
    held = {"backbone": "64de3375", "ip_adapter": "442fd386", "image_encoder": "d8cff9d8", "detector": "3e9f7209"}
    held |= {"judge": "d1d65cb7", "reward": "8e578efd", "editor:magicbrush": "5e02a9d5"}
    assert {role: fingerprint(pack, role)[:8] for role in held} == held
    snapshot = cache(offline, pack.reward.model_copy(update={"hub": "THUDM/ImageReward"}), [pack.reward.path])
    assert locate(pack, "reward").parent == snapshot


def test_everything_missing_is_reported_at_once(tmp_path, mini, offline):
    shutil.copytree(locate(mini, "backbone"), tmp_path / "part", ignore=shutil.ignore_patterns("vae"))
    pack = write_pack(tmp_path, "sdxl", backbone={"folder": "part"}, image_encoder={"folder": "gone"})
    with pytest.raises(Refused) as refusal:
        check_available(pack, ["backbone", "image_encoder", "reward"])
    for words in ("no vae/config.json, vae/*.safetensors", "no such folder", "zai-org/ImageReward", "reward_tokenizer"):
        assert words in str(refusal.value)


def test_a_role_that_the_pack_does_without_is_not_missed(mini):
    check_available(mini, ["backbone", "ip_adapter", "image_encoder", "detector", "judge", "reward"])
    assert fingerprint(mini, "reward") != fingerprint(load_pack("sdxl"), "reward")


def test_a_cached_model_works_offline_and_does_not_vouch_for_its_repository(offline):
    pack = load_pack("sdxl")
    snapshot = cache(offline, pack.ip_adapter, [pack.ip_adapter.path])
    check_available(pack, ["ip_adapter"])
    assert locate(pack, "ip_adapter") == snapshot / pack.ip_adapter.path
    with pytest.raises(Refused, match="image_encoder"):
        check_available(pack, ["image_encoder"])


def test_only_half_precision_weights_count_for_sdxl(offline):
    pack = load_pack("sdxl")
    networks = ("unet", "vae", "text_encoder", "text_encoder_2")
    small = ["scheduler/scheduler_config.json", "tokenizer/vocab.json", "tokenizer_2/vocab.json"]
    cache(offline, pack.backbone, small + [f"{n}/{f}" for n in networks for f in ("config.json", "model.safetensors")])
    with pytest.raises(Refused):
        check_available(pack, ["backbone"])
    cache(offline, pack.backbone, [f"{network}/model.fp16.safetensors" for network in networks])
    check_available(pack, ["backbone"])


def test_checking_fetches_nothing_and_a_tokenizer_comes_without_its_models_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    published("reward_tokenizer")
    assert not list(tmp_path.rglob("vocab.txt"))
    names = {path.name for path in locate(load_pack("sdxl"), "reward_tokenizer").iterdir()}
    assert "vocab.txt" in names
    assert "model.safetensors" not in names
