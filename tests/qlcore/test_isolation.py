import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlcore.errors import ItemError, Refused
from qlcore.isolation import isolated, isolated_list


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.booleans(), max_size=40), st.booleans())
def test_each_item_is_answered_once_and_only_the_bad_ones_fail(are_bad, streams):
    made = []

    def work(batch):
        if not streams and any(are_bad[number] for number in batch):
            raise ItemError("bad")
        for position, number in reversed(list(enumerate(batch))):
            if are_bad[number]:
                raise ItemError("bad")
            made.append(number)
            yield position, -number

    answers = sorted(isolated(work, range(len(are_bad))), key=lambda pair: pair[0])
    assert [(index, str(answer)) for index, answer in answers] == [
        (number, "bad" if is_bad else str(-number)) for number, is_bad in enumerate(are_bad)
    ]
    assert len(made) == are_bad.count(False)


def test_a_foreign_error_is_named_and_a_lost_answer_is_an_error():
    assert list(map(str, isolated_list(lambda batch: [1 / n for n in batch], [2, 0]))) == [
        "0.5",
        "ZeroDivisionError: division by zero",
    ]
    assert "without this item's result" in str(isolated_list(lambda batch: [], [1])[0])


@pytest.mark.parametrize("error", [Refused, OSError])
def test_what_concerns_every_item_is_not_tried_again(error):
    def work(batch):
        raise error

    with pytest.raises(error):
        list(isolated(work, range(8), fatal=(OSError,)))
