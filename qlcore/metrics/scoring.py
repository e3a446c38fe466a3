"""Every metric for a batch of edits, one model at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product

from PIL import Image

from qlcore.detectors import detect, loaders
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.layout import Instance
from qlcore.metrics.accuracy import average_precision, countable, object_accuracy
from qlcore.metrics.clip import clip_scores
from qlcore.metrics.pixels import kept_psnr, visible_change
from qlcore.metrics.progress import contrast, nearer_in_count, nearer_in_meaning
from qlcore.metrics.request import ScoreRequest, Scores
from qlcore.models import Models
from qlcore.settings import Settings
from qlcore.threads import in_threads

AP_FLOOR = 0.05
"""The precision-recall curve follows detections down to this score."""
JUDGED_BY_COUNT = ("class", "count")


def score_edits(models: Models, settings: Settings, requests: Sequence[ScoreRequest]) -> list[Scores | ItemError]:
    requests = in_threads(
        lambda request: replace(request, result=_fitted(request.result, request.source.size)), requests
    )
    confidence = settings.score.confidence
    models.keep_only(*loaders("judge"))
    after = _judge(models, [(request.result, request.target) for request in requests], min(AP_FLOOR, confidence))
    by_count = {
        index: (request.source, request.target)
        for index, request in enumerate(requests)
        if request.target.edit.kind in JUDGED_BY_COUNT
    }
    before = dict(zip(by_count, _judge(models, list(by_count.values()), confidence), strict=True))
    clip, nearer = _clip(models, requests, settings.score.clip_margin)
    rewards = _rewards(models, requests)
    changed = in_threads(lambda request: visible_change(request.source, request.result), requests)
    psnr = in_threads(lambda request: kept_psnr(request.source, request.result, request.target), requests)

    results: list[Scores | ItemError] = []
    for index, (request, ranked) in enumerate(zip(requests, after, strict=True)):
        in_source = before.get(index, [])
        if isinstance(ranked, ItemError) or isinstance(in_source, ItemError):
            results.append(next(one for one in (ranked, in_source) if isinstance(one, ItemError)))
            continue
        found = [one for one in ranked if one.score >= confidence]
        right = object_accuracy(found, request.target.objects)
        progress = nearer[index] if index in nearer else nearer_in_count(in_source, found, request.target)
        happened = changed[index] and progress
        scores = Scores(
            found_boxes=[one.box for one in found],
            found_labels=[one.label for one in found],
            found_scores=[one.score for one in found],
            found_count=len(found),
            oa=float(right),
            ap=average_precision(ranked, request.target.objects),
            edit_happened=happened,
            success=right and happened,
            clip_score=clip[index],
            image_reward=rewards[index],
            kept_psnr=psnr[index],
        )
        results.append(scores)
    return results


def _fitted(result: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Pictures made elsewhere come at their own size. They are taken to show the whole frame."""
    return result if result.size == size else result.resize(size, Image.Resampling.LANCZOS)


def _judge(
    models: Models, views: Sequence[tuple[Image.Image, Target]], floor: float
) -> list[list[Instance] | ItemError]:
    """The countable objects in each picture."""
    found = detect(models, "judge", [picture for picture, _ in views], [target.labels for _, target in views], floor)
    return [
        one if isinstance(one, ItemError) else countable(one, target)
        for one, (_, target) in zip(found, views, strict=True)
    ]


def _clip(
    models: Models, requests: Sequence[ScoreRequest], margin: float
) -> tuple[list[float | None], dict[int, bool | None]]:
    """Each result's CLIP score, and for each scene or style edit whether it came nearer the instruction."""
    compared = {
        index: request for index, request in enumerate(requests) if request.target.edit.kind not in JUDGED_BY_COUNT
    }
    pairs = [(request.result, request.target.prompt) for request in requests]
    for request in compared.values():
        pairs += product((request.source, request.result), contrast(request.target))
    values = map(_finite, clip_scores(models, pairs))
    scores = list(islice(values, len(requests)))
    return scores, {index: nearer_in_meaning(list(islice(values, 4)), margin) for index in compared}


def _rewards(models: Models, requests: Sequence[ScoreRequest]) -> list[float | None]:
    if models.pack.reward is None:
        return [None] * len(requests)
    from qlcore.metrics.image_reward import image_rewards

    return [
        _finite(value)
        for value in image_rewards(models, [(request.result, request.target.prompt) for request in requests])
    ]


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
