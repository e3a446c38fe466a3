from threading import Thread

import pytest
from huggingface_hub import constants

from ql_edit.cli.commands import fetch
from qlcore.errors import Refused
from qlcore.weights import check_available, fingerprint, is_here, locate
from tests.support.hub import REVISION, Hub
from tests.support.packs import write_pack

MODEL = {"config.json": b"{}", "model.safetensors": b"weights", "pytorch_model.bin": b"the same again"}
PIPELINE = {f"{part}/model.safetensors": part.encode() for part in ("vae", "text_encoder", "transformer")}
PIPELINE |= {"model_index.json": b"{}", "all-in-one.safetensors": b"the same again"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as hub:
        Thread(target=hub.serve_forever, args=[0.01]).start()
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        values = {"ENDPOINT": hub.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": str(tmp_path / "hub")}
        for name, value in (values | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}).items():
            monkeypatch.setattr(constants, name, value)
        yield hub
        hub.shutdown()


@pytest.fixture
def pack(tmp_path, hub):
    return write_pack(
        tmp_path,
        needs_gpu=True,
        eraser=hub.publish("a/lama", {"lama.onnx": b"1", "other.onnx": b"2"}) | {"path": "lama.onnx"},
        open_judge=hub.publish("a/owl", MODEL) | {"kind": "owlv2"},
        inpainter=hub.publish("a/flux", PIPELINE) | {"kind": "diffusers"},
        editors={"mine": hub.publish("a/editor", PIPELINE)},
    )


def test_after_a_fetch_nothing_asks_the_hub_and_only_what_is_used_was_downloaded(tmp_path, hub, pack, capsys):
    fetch.command(str(tmp_path / "pack.yaml"))
    assert "eraser: fetching a/lama/lama.onnx" in capsys.readouterr().out
    assert not [path for path in hub.requests if any(word in path for word in ("other", ".bin", "all-in", "editor"))]
    hub.requests.clear()
    check_available(pack, pack.roles())
    assert all(locate(pack, role).exists() and fingerprint(pack, role) for role in pack.roles())
    fetch.command(str(tmp_path / "pack.yaml"))
    assert not hub.requests
    fetch.command(str(tmp_path / "pack.yaml"), "mine")
    assert is_here(pack, "editor:mine")


def test_a_run_asks_nothing_about_a_stand_in_and_a_shard_asks_nothing_at_all(hub, pack):
    check_available(pack, ["judge"])
    fingerprint(pack, "judge")
    check_available(pack, pack.roles(), ask_hub=False)
    assert not hub.requests


def test_a_fetch_that_breaks_off_is_refused_with_the_cause_and_the_next_completes_it(tmp_path, hub, pack):
    hub.withheld.add("transformer/model.safetensors")
    with pytest.raises(Refused, match=r"(?s)inpainter \(a/flux\).*403.*--models photo"):
        fetch.command(str(tmp_path / "pack.yaml"))
    assert not is_here(pack, "inpainter")
    hub.withheld.clear()
    hub.requests.clear()
    fetch.command(str(tmp_path / "pack.yaml"))
    assert (locate(pack, "inpainter") / "transformer/model.safetensors").read_bytes() == b"transformer"
    assert not [path for path in hub.requests if "a/lama" in path]


def test_a_model_that_is_not_on_offer_is_named_before_anything_is_downloaded(tmp_path, hub, pack):
    del hub.repositories["a/owl"]
    with pytest.raises(Refused, match=r"open_judge \(a/owl\)"):
        fetch.command(str(tmp_path / "pack.yaml"))
    assert not list(tmp_path.glob(f"hub/*/snapshots/{REVISION}/*"))
