"""The user's picture files, known by their content."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from PIL import Image

from qlcore.errors import ItemError
from qlcore.images import decode, upright_size
from qlcore.inputs import read_source
from qlcore.threads import in_threads


@dataclass(frozen=True, slots=True)
class PictureFile:
    url: str = field(repr=False)
    """It may hold credentials, so it stays in this process."""
    name: str
    key: str
    size: tuple[int, int]

    def load(self, alpha: bool = False) -> Image.Image:
        data = read_source(self.url)
        if content_key(data) != self.key:
            raise ItemError(f"{self.name} changed during the run. Run again.")
        return decode(data, self.name, alpha=alpha)


class PictureFiles:
    """Reads each file once, for its key and its size."""

    def __init__(self) -> None:
        self.by_url: dict[str, PictureFile | ItemError] = {}
        self.by_key: dict[str, PictureFile] = {}

    def inspect(self, names: Mapping[str, str]) -> None:
        """`names` gives each URL the name that messages use."""
        new = [url for url in names if url not in self.by_url]
        for url, file in zip(new, in_threads(lambda url: _inspect(url, names[url]), new), strict=True):
            self.by_url[url] = file
            if isinstance(file, PictureFile):
                self.by_key[file.key] = file

    def get(self, url: str) -> PictureFile:
        """An inspected file. Raises ItemError if it could not be read."""
        if isinstance(file := self.by_url[url], ItemError):
            raise ItemError(str(file))
        return file


def content_key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _inspect(url: str, name: str) -> PictureFile | ItemError:
    try:
        data = read_source(url)
        return PictureFile(url, name, content_key(data), upright_size(data, name))
    except ItemError as error:
        # A new one, since the traceback would keep the file's bytes alive.
        return ItemError(str(error))
