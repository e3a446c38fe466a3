"""Every metric for a batch of edits, one model at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from itertools import islice, product

from PIL import Image

from qlcore.detectors import detect, loaders
from qlcore.detectors.vocabulary import known_classes
from qlcore.errors import ItemError
from qlcore.faults import describe_faults, new_errors
from qlcore.images import normalised
from qlcore.layout import Instance
from qlcore.metrics import MEASURES
from qlcore.metrics.accuracy import average_precision, countable, object_accuracy
from qlcore.metrics.clip import clip_scores
from qlcore.metrics.pixels import visible_change
from qlcore.metrics.progress import Evidence, Progress, contrasts, nearer_in_meaning, progress
from qlcore.metrics.request import ScoreRequest, Scores
from qlcore.models import Models
from qlcore.settings import Settings
from qlcore.threads import in_threads

AP_FLOOR = 0.05
"""The precision-recall curve follows detections down to this score."""


def score_edits(models: Models, settings: Settings, requests: Sequence[ScoreRequest]) -> list[Scores | ItemError]:
    alphas = [one.result.getchannel("A") if one.result.mode == "RGBA" else None for one in requests]
    requests = in_threads(
        lambda request: replace(request, result=_fitted(request.result, request.source.size)), requests
    )
    confidence = settings.score.confidence
    models.keep_only(*loaders("judge"))
    classes = known_classes(models, "judge")
    asked = [_asked(request, classes) for request in requests]
    after = detect(models, "judge", [request.result for request in requests], asked, min(AP_FLOOR, confidence))
    before = detect(models, "judge", [request.source for request in requests], asked, confidence)
    meanings = _meanings(models, requests, settings.score.clip_margin)
    measures = {
        name: import_module(f"{__package__}.{module}").measure(models, requests) for name, module in MEASURES.items()
    }

    def score(index: int) -> Scores | ItemError:
        in_source, in_result = before[index], after[index]
        if isinstance(in_source, ItemError):
            return in_source
        if isinstance(in_result, ItemError):
            return in_result
        values = {name: _finite(column[index]) for name, column in measures.items()}
        return _scores(
            requests[index], asked[index], in_source, in_result, confidence, meanings[index], values, alphas[index]
        )

    return in_threads(score, range(len(requests)))


def _scores(
    request: ScoreRequest,
    known: frozenset[str],
    in_source: Sequence[Instance],
    in_result: Sequence[Instance],
    confidence: float,
    meanings: Sequence[bool | None],
    measures: dict[str, float | None],
    alpha: Image.Image | None = None,
) -> Scores:
    target = request.target
    before, ranked = countable(in_source, target), countable(in_result, target)
    found = [one for one in ranked if one.score >= confidence]
    errors = new_errors(before, found, target)
    faults = errors._replace(missed=[one for one in errors.missed if one.label in known]).faults
    evidence = Evidence(
        source=request.source, result=request.result, before=before, after=found, known=known, alpha=alpha
    )
    # A white ground that became transparent looks as it did.
    cleared = alpha is not None and any(step.background == "transparent" for step in target.edit.steps)
    changed = cleared or visible_change(request.source, request.result)
    happened, judged = progress(evidence, target, meanings) if changed else Progress(False)
    complete = known == target.labels
    return Scores(
        found_boxes=[one.box for one in found],
        found_labels=[one.label for one in found],
        found_scores=[one.score for one in found],
        found_count=len(found) if complete else None,
        oa=float(object_accuracy(found, target.objects)) if complete else None,
        ap=average_precision(ranked, target.objects) if complete else None,
        edit_happened=happened,
        success=not faults and happened,
        judged=judged and bool(known or not target.labels),
        faults=faults,
        miss_reason=describe_faults(faults) if faults and changed else _reason(changed, happened),
        measures=measures,
    )


def _reason(changed: bool, happened: bool | None) -> str | None:
    if not changed:
        return "The picture has not visibly changed."
    if happened is None:
        return "Whether the edit happened cannot be measured."
    return None if happened else "The result is no nearer the instruction than the source is."


def _asked(request: ScoreRequest, classes: frozenset[str] | None) -> frozenset[str]:
    """The classes that the judge must look for. It need not know those that come from the user's own labels."""
    target = request.target
    if classes is None:
        return target.labels
    given = {one.label for one in target.kept + target.erased + target.bystanders}
    return frozenset(label for label in target.labels if label in classes or not (request.from_bank or label in given))


def _fitted(result: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Pictures made elsewhere come at their own size. They are taken to show the whole frame."""
    result = result if result.mode == "RGB" else normalised(result)
    return result if result.size == size else result.resize(size, Image.Resampling.LANCZOS)


def _meanings(models: Models, requests: Sequence[ScoreRequest], margin: float) -> list[list[bool | None]]:
    """For each edit, whether each step that only CLIP can judge came nearer its instruction."""
    texts = [contrasts(request.target) for request in requests]
    pairs = [
        pair
        for request, own in zip(requests, texts, strict=True)
        for contrast in own
        for pair in product((request.source, request.result), contrast)
    ]
    values = map(_finite, clip_scores(models, pairs))
    return [[nearer_in_meaning(list(islice(values, 4)), margin) for _ in own] for own in texts]


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
