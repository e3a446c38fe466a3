import pytest
from pydantic import TypeAdapter

from qlcore.errors import Refused
from qlcore.pack import Pack, load_pack
from qlcore.settings import resolve
from tests.support.packs import write_pack


@pytest.mark.parametrize("name", ["mini", "sdxl"])
def test_a_built_in_pack_travels_as_json_without_this_installs_path(name):
    pack = load_pack(name)
    text = TypeAdapter(Pack).dump_json(pack)
    assert TypeAdapter(Pack).validate_json(text) == pack
    assert b"qlcore" not in text


def test_every_model_of_the_default_pack_is_pinned():
    pack = load_pack("sdxl")
    refs = [ref for _, ref in pack if hasattr(ref, "pinned")] + list(pack.editors.values())
    assert len(refs) == 13
    assert all(ref.pinned for ref in refs)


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
        ({role: {"kind": "yolo", "folder": "x"} for role in ("judge", "detector")}, "another model as the judge"),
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
