"""ImageReward as a metric. Its network is imported only by a pack that has one."""

from collections.abc import Sequence

from qlcore.metrics.request import ScoreRequest
from qlcore.models import Models


def measure(models: Models, requests: Sequence[ScoreRequest]) -> Sequence[float | None]:
    if models.pack.reward is None:
        return [None] * len(requests)
    from qlcore.metrics.image_reward import image_rewards

    return image_rewards(models, [(request.result, request.target.prompt) for request in requests])
