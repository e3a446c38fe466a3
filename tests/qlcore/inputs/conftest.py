import pytest


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes under a name in the test's folder, and returns the path."""

    def save(name, content=b""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save
