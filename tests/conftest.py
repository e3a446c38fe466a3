import os
from pathlib import Path

import pytest

from qlcore.pack import load_pack
from qlcore.settings import resolve


@pytest.fixture(scope="session")
def shared():
    """The folder of outside files: photographs, odd images and hub configs."""
    if not os.environ.get("QL_SHARED"):
        pytest.skip("QL_SHARED is not set")
    return Path(os.environ["QL_SHARED"])


@pytest.fixture(scope="session")
def mini():
    return load_pack("mini")


@pytest.fixture(scope="session")
def settings(mini):
    return resolve(mini.settings, {"runtime.device": "cpu", "runtime.dtype": "float32"})


@pytest.fixture(scope="session")
def models(mini, settings):
    from qlcore.models import Models

    return Models(mini, settings.runtime)
