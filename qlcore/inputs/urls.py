"""Where input files are: local paths and fsspec URLs."""

import hashlib
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import fsspec

from qlcore.errors import ItemError
from qlcore.limits import MAX_IMAGE_BYTES

_LOCAL = fsspec.filesystem("file")
_SIGNATURES = (
    ({"x-amz-signature"}, "x-amz-.*"),
    ({"x-goog-signature"}, "x-goog-.*"),
    ({"signature", "expires"}, "signature|expires|awsaccesskeyid|googleaccessid|key-pair-id|x-amz-.*"),
    ({"signature", "policy"}, "signature|policy|key-pair-id"),
    ({"sig", "sv"}, "sig|s[eiprstv]|spr|sip|srt|sk[a-z]+"),
)
"""The parameters by which S3, Google, CloudFront and Azure links are known, and those that sign them."""


def absolute(url: str) -> str:
    """The same place from any working directory, since workers have their own."""
    return url if "://" in url else os.path.normpath(Path(url).expanduser().absolute())


def beside(url: str, name: str) -> str:
    """What a name written inside the file at `url` refers to."""
    if "://" in name:
        return name
    name = name.replace("\\", "/")
    if _is_web(url):
        return urljoin(url, quote(name))
    if name.startswith(("/", "~/")):
        return absolute(name)
    scheme, mark, path = url.rpartition("://")
    return scheme + mark + posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def folder_of(url: str) -> str:
    """With its closing slash."""
    return beside(url, ".").rstrip("/") + "/"


def inside(folder: str, url: str) -> str | None:
    """The path from a folder, which has its closing slash, to a file. None if the file lies elsewhere."""
    if not url.startswith(folder) or (_is_web(url) and re.search("[?#]", url)):
        return None
    return unquote(url[len(folder) :]) if _is_web(url) else url[len(folder) :]


def file_name(url: str) -> str:
    path = unquote(urlsplit(url).path) if _is_web(url) else url.replace("\\", "/")
    return posixpath.basename(path)


def comparable(name: str) -> str:
    """One spelling of a name for matching: macOS stores accents apart from their letters, and Windows has its slash."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def suffix(url: str) -> str:
    return posixpath.splitext(file_name(url))[1].lower()


def stem(url: str) -> str:
    return posixpath.splitext(file_name(url))[0]


def shown(url: str) -> str:
    """The URL without its password, signature or fragment. A digest stands for the query, to tell URLs apart."""
    if "://" not in url:
        return url
    # A web server never sees the fragment, so it tells no two files apart.
    whole = re.sub(r"(?is)(https?://[^#]*)#.*", r"\1", re.sub(r"(?<=://)[^/?]*@", "", url))
    public, _, query = whole.partition("?")
    if re.fullmatch("~[0-9a-f]{8}", query):
        return whole
    query = _unsigned(query)
    return f"{public}?~{hashlib.sha256(query.encode()).hexdigest()[:8]}" if query else public


def read_source(url: str, limit: int = MAX_IMAGE_BYTES) -> bytes:
    """The bytes of a file. Raises ItemError, and never holds much more than `limit` bytes."""
    too_large = ItemError(f"{shown(url)} is larger than the limit of {limit // 2**20} MiB. Split or shrink it.")
    with _reaching(url) as (filesystem, path):
        details = filesystem.info(path)
        if details["type"] != "file":
            raise ItemError(f"{shown(url)} is not a file. Name a file in it.")
        if (details["size"] or 0) > limit:
            raise too_large
        # A web server need not say how much it will send.
        parts: list[bytes] = []
        total = 0
        with Path(path).open("rb", 0) if "://" not in url else filesystem.open(path, "rb", cache_type="none") as file:
            while part := file.read(details["size"] or 2**20):
                parts.append(part)
                if (total := total + len(part)) > limit:
                    raise too_large
    return b"".join(parts)


def exists(url: str) -> bool:
    with _reaching(url) as (filesystem, path):
        return bool(filesystem.exists(path))


def files_in(folder: str) -> list[str] | None:
    """The sorted names of the visible files directly in a folder. None if it is no folder, as no web address is."""
    found = listing(folder)
    return found[0] if found else None


def listing(folder: str) -> tuple[list[str], list[str]] | None:
    """The sorted names of a folder's visible files, and of its visible folders, links to folders among them."""
    if _is_web(folder):
        return None
    with _reaching(folder) as (filesystem, path):
        if not filesystem.isdir(path):
            return None
        if "://" in folder:
            found = [(posixpath.basename(one["name"]), one["type"] == "directory") for one in filesystem.ls(path, True)]
        else:
            found = [(one.name, one.is_dir()) for one in os.scandir(path)]
    visible = sorted(one for one in found if one[0] and not one[0].startswith((".", "~$")))
    return [name for name, is_folder in visible if not is_folder], [name for name, is_folder in visible if is_folder]


def _unsigned(query: str) -> str:
    """A bucket signs its links anew each day, and they still name the same file."""
    parts = [(part.partition("=")[0].lower(), part) for part in query.split("&")]
    names = {name for name, _ in parts}
    signing = next((pattern for marks, pattern in _SIGNATURES if marks <= names), None)
    return "&".join(part for name, part in parts if not re.fullmatch(signing, name)) if signing else query


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@contextmanager
def _reaching(url: str) -> Iterator[tuple[fsspec.AbstractFileSystem, str]]:
    """The file system of a URL, with its failures as ItemErrors that do not repeat the URL's credentials."""
    try:
        # A cached listing would hide the pictures that arrived since the last run in this process.
        yield fsspec.url_to_fs(url, use_listings_cache=False) if "://" in url else (_LOCAL, url)
    except ItemError:
        raise
    except Exception as error:  # Each back end has exceptions of its own, with no common base.
        # The web back end reports every failure as a missing file, with the real one as its cause.
        cause = error.__cause__ if _is_web(url) and error.__cause__ else error
        if isinstance(cause, FileNotFoundError):
            raise ItemError(f"{shown(url)} does not exist. Check its name and folder.") from None
        reason = re.sub(r"\S*://\S*", "", str(cause)).strip(" ,") or type(cause).__name__
        raise ItemError(f"Cannot read {shown(url)} ({reason}). Check the address and your access.") from None
