"""The metrics. A line here gives one its column in the tables and, if it is ranked, its place in every summary."""

from typing import NamedTuple


class Metric(NamedTuple):
    column: str
    title: str
    meaning: str
    share: bool = False
    """It lies in 0..1, and summaries give it as a percentage."""
    ranked: bool = True
    """Summaries give its mean and interval. Higher is better."""


METRICS = (
    Metric("success", "Success", "The edit happened, and the judge sees no error that the edit caused.", share=True),
    Metric("oa", "OA", "Overall accuracy: the judge sees exactly the planned objects, each in its place.", share=True),
    Metric("ap", "AP", "Average precision of the judge's boxes against the planned ones, at IoU 0.5.", share=True),
    Metric("image_reward", "ImageReward", "How much people would like the result for its prompt, as a model predicts."),
    Metric("clip_score", "CLIP score", "How well the result fits its prompt: 100 times their cosine by CLIP."),
    Metric("kept_psnr", "Kept PSNR", "How little the pixels that had to stay have changed, in dB.", ranked=False),
)
RANKED = tuple(metric for metric in METRICS if metric.ranked)
