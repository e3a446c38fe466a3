from qlcore.threads import one_ahead
from tests.support.batches import wait_for


def test_one_ahead_is_never_more_than_one_ahead():
    begun = []
    for item in one_ahead(lambda item: begun.append(item) or item, range(5)):
        wait_for(lambda: len(begun) == min(item + 2, 5), pause=0.001, seconds=60)  # noqa: B023
    assert begun == list(range(5))
