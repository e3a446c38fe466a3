import pytest
from pydantic import TypeAdapter

from qlcore.errors import Refused
from qlcore.pack import BUILT_IN, Pack, load_pack
from qlcore.settings import resolve
from qlcore.weights import models_of
from tests.support.packs import write_pack

NAMES = sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_a_built_in_pack_travels_as_json_without_this_installs_path(name):
    pack = load_pack(name)
    text = TypeAdapter(Pack).dump_json(pack)
    assert TypeAdapter(Pack).validate_json(text) == pack
    assert b"qlcore" not in text


@pytest.mark.parametrize("name", NAMES)
def test_a_built_in_pack_pins_its_hub_models_and_has_valid_settings(name):
    pack = load_pack(name)
    refs = [*models_of(pack, pack.roles()).values(), *pack.editors.values()]
    assert pack.name == name
    assert all(ref.pinned or ref.folder for ref in refs)
    assert resolve(pack.settings).canvas.size == 1024 or not pack.needs_gpu


@pytest.mark.parametrize(
    ("base", "kept"), [("sdxl", False), ("mini", False), ("sdxl-lightning", True), ("flux2-klein", True)]
)
def test_a_packs_own_backbone_is_not_hidden_by_the_inpainting_twin_of_its_bases(tmp_path, base, kept):
    assert write_pack(tmp_path, base).inpainter == load_pack(base).inpainter
    assert write_pack(tmp_path, base, backbone={"folder": "mine"}).inpainter == (
        load_pack(base).inpainter if kept else None
    )
    assert write_pack(tmp_path, base, backbone={"folder": "mine"}, inpainter={"folder": "x"}).inpainter


def test_a_pack_says_when_its_detector_is_its_judge():
    assert [load_pack(name).self_judged for name in ("photo", "mini", "sdxl")] == [True, False, False]


def test_a_pack_file_overrides_parts_of_its_base(tmp_path, mini):
    pack = write_pack(
        tmp_path, judge={"kind": "yolo", "folder": "mine", "path": "a.pt"}, settings={"finetune.steps": 7}
    )
    assert (pack.name, pack.judge.folder, pack.backbone) == ("pack", tmp_path / "mine", mini.backbone)
    assert resolve(pack.settings) == resolve(mini.settings, {"finetune": {"steps": 7}})


def test_a_new_editor_joins_the_presets(tmp_path):
    pack = write_pack(tmp_path, "sdxl", editors={"mine": {"folder": "m", "lora": {"folder": "l"}}})
    assert set(pack.editors) == {"mine", *load_pack("sdxl").editors}
    assert pack.model("editor:mine:lora").folder == tmp_path / "l"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"base": "sdlx"}, "Did you mean 'sdxl'"),
        ({"backbon": {"folder": "x"}}, "Did you mean 'backbone"),
        ({"backbone": {"hub": "https://huggingface.co/a/b"}}, "backbone.hub="),
        ({"backbone": {}}, "either hub or folder"),
        ({"backbone": "org/model"}, "backbone='org/model'"),
        ({"backbone": {"hub": "a/b", "folder": "x"}}, "either hub or folder"),
        ({"judge": {"kind": "yollo", "folder": "x"}}, "Did you mean 'yolo'"),
        ({"reward": {"folder": "x"}}, "both reward and reward_tokenizer"),
        ({"settings": ["finetune.steps=3"]}, "map names to values"),
        ({"settings": {"finetune.step": 3}}, "Did you mean 'finetune.steps'"),
        ({"inpainter": {"folder": "x", "kind": "difusers"}}, "Did you mean 'diffusers'"),
        ({"inpainter": {"folder": "x", "pipeline": "FluxFillPipeline"}}, "need `kind: diffusers`"),
        ({"inpainter": {"folder": "x"}, "backbone": None}, "from a backbone"),
        ({"eraser": {"folder": "x", "path": "big-lama.pt"}}, "must be an ONNX file"),
    ],
)
def test_a_bad_entry_is_refused_by_name(tmp_path, entries, message):
    with pytest.raises(Refused, match=message):
        write_pack(tmp_path, **entries)


@pytest.mark.parametrize(
    ("text", "message"), [("a: [", "not valid YAML"), ("", "must map roles"), ("{}", "is missing")]
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "pack.yaml").write_text(text)
    with pytest.raises(Refused, match=message):
        load_pack(str(tmp_path / "pack.yaml"))


@pytest.mark.parametrize(("name", "message"), [("minni", "Did you mean 'mini'"), ("gone.yaml", "does not exist")])
def test_an_unknown_pack_never_falls_back(name, message):
    with pytest.raises(Refused, match=message):
        load_pack(name)
