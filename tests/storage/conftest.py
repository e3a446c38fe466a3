import pytest

from storage import compaction
from storage.store import Store
from tests.support.s3 import s3_server


@pytest.fixture(scope="package")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store", create=True)


@pytest.fixture(params=["disk", "s3"])
def any_store(request):
    if request.param == "disk":
        return request.getfixturevalue("store")
    return Store.open(request.getfixturevalue("s3").new_url(), create=True)


@pytest.fixture
def no_settling(monkeypatch):
    monkeypatch.setattr(compaction, "SETTLE_SECONDS", 0)
