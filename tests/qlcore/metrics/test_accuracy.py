import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from qlcore.edits import Edit, Target
from qlcore.layout import Instance
from qlcore.metrics.accuracy import average_precision, countable, object_accuracy

LABELS = ["dog", "cat", "cow"]


def span(left, right, label="dog", score=1.0):
    return Instance(label, (left, 0, right, 1), score)


@pytest.mark.parametrize(
    ("found", "right"),
    [
        ([span(0.5, 1), span(0, 0.25)], True),
        ([span(0, 0.25)], False),
        ([span(0, 0.25), span(0.5, 1), span(0.3, 0.4)], False),
        ([span(0, 0.25), span(0, 0.25)], False),
        ([span(0, 0.25), span(0.5, 1, "cat")], False),
        ([span(0, 0.25), span(0.5, 0.75)], False),
        ([span(0, 0.25), span(0.5, 0.76)], True),
    ],
)
def test_oa_needs_the_count_the_class_and_more_than_half_overlap(found, right):
    assert object_accuracy(found, [span(0, 0.25), span(0.5, 1)]) is right


def test_oa_finds_a_matching_that_greed_would_miss():
    assert object_accuracy([span(0.12, 0.52), span(0.02, 0.42)], [span(0.1, 0.5), span(0.22, 0.62)])


def test_an_empty_target_has_an_oa_but_no_ap():
    assert object_accuracy([], [])
    assert not object_accuracy([span(0, 1)], [])
    assert average_precision([span(0, 1)], []) is None
    assert average_precision([], [span(0, 1)]) == 0


def test_only_counted_classes_count_and_each_bystander_excuses_one_detection():
    target = Target(
        edit=Edit(kind="class", into="cat"),
        kept=(),
        drawn=(span(0, 0.2, "cat"),),
        erased=(span(0, 0.2),),
        bystanders=(span(0.6, 0.8, "cat"), span(0.02, 0.22, "cat")),
        target_class="cat",
        prompt="",
        source_prompt="",
    )
    drawn, leftover, old, double = span(0, 0.2, "cat"), span(0, 0.2), span(0.6, 0.8, "cat"), span(0.62, 0.8, "cat")
    assert countable([drawn, span(0.3, 0.5, "cow"), leftover, old, double], target) == [drawn, leftover, double]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 2**32))
def test_ap_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)

    def near(corner, size, label, spread):
        corner = corner + rng.normal(0, spread, 2)
        return Instance(label, (*corner, *(corner + size)), rng.random())

    count = rng.integers(1, 12)
    spots = [(rng.random(2) * 0.5, rng.uniform(0.1, 0.3, 2), rng.choice(LABELS[:2])) for _ in range(count)]
    wanted = [near(*spot, 0) for spot in spots]
    found = [near(*spots[index], 0.03) for index in rng.integers(count, size=rng.integers(1, 20))]
    found += [near(*spot[:2], rng.choice(LABELS), 0.1) for spot in spots[::3]]

    def notes(instances):
        return [
            {"id": number, "image_id": 1, "category_id": LABELS.index(one.label), "score": one.score, "iscrowd": 0}
            | {"bbox": [*one.box[:2], one.box[2] - one.box[0], one.box[3] - one.box[1]], "area": 1}
            for number, one in enumerate(instances, 1)
        ]

    truth = COCO()
    truth.dataset = {"images": [{"id": 1}], "categories": [{"id": n} for n in range(3)], "annotations": notes(wanted)}
    truth.createIndex()
    oracle = COCOeval(truth, truth.loadRes(notes(found)), "bbox")
    oracle.params.iouThrs = np.array([0.5])
    oracle.evaluate()
    oracle.accumulate()
    precision = oracle.eval["precision"][0, :, :, 0, -1]
    assert average_precision(found, wanted) == pytest.approx(precision[precision >= 0].mean(), abs=1e-9)
