import pytest

from storage.errors import StoreError
from storage.schemas import EDITS
from storage.store import Store
from tasks.common import background
from tasks.common.background import Committer
from tests.support.batches import wait_for


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path, create=True)


def test_rows_are_committed_while_the_work_goes_on(store, monkeypatch):
    monkeypatch.setattr(background, "COMMIT_SECONDS", 0.05)
    with Committer(store, EDITS) as committer:
        committer.add(lambda: {"edit_key": "a"}, 1)
        wait_for(lambda: store.lookup(EDITS, ["a"]), seconds=60)


def test_an_interruption_keeps_what_was_finished_and_a_batch_shares_its_time(store, monkeypatch):
    monkeypatch.setattr(background, "COMMIT_SECONDS", 3600)
    with pytest.raises(KeyboardInterrupt), Committer(store, EDITS) as committer:
        committer.add(lambda: {"edit_key": "a"}, 6)
        committer.add(lambda: {"edit_key": "b"}, 0)
        raise KeyboardInterrupt
    assert {row["edit_key"]: row["seconds"] for row in store.rows(EDITS)} == {"a": 3, "b": 3}


def test_a_file_that_could_not_be_written_gets_no_row(store):
    with pytest.raises(StoreError), Committer(store, EDITS) as committer:
        committer.add(lambda: store.put("../outside", b"") or {"edit_key": "a"}, 1)
    assert not store.rows(EDITS)
