from pathlib import Path

import pytest

from qlcore.detectors import Subject, find_layouts
from qlcore.images import decode
from qlcore.inputs import read_instructions, read_manifest, read_source
from qlcore.planner import plan_target

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("instructions", [None, str(EXAMPLES / "explicit.yaml")])
def test_every_example_can_be_met(models, settings, instructions):
    entries = read_manifest(str(EXAMPLES))
    for entry, requests in zip(entries, read_instructions(instructions, entries), strict=True):
        picture = decode(read_source(entry.url), entry.image)
        given = entry.boxes and entry.boxes.instances(picture.size)
        [layout] = find_layouts(models, settings, [Subject(picture, entry.caption, False, given)])
        assert requests and layout.disagreement is None
        for request in requests:
            target = plan_target(layout, request.edit, seed=0)
            assert target.prompt != target.source_prompt
