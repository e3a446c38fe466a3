"""Telling a whole file from a damaged one by its own bytes and name.

DuckDB does not check Parquet's page checksums, and those leave out the footer. So a table's file has a CRC-32 for each
block of its pages, in a gap before the footer that other readers never look at. Its name gives the length of the pages
and the CRC-32 of all that follows them. Any range can then be checked without reading the rest.
"""

import io
import json
import re
import struct
import zlib
from collections.abc import Callable

from storage.errors import Damaged

BLOCK = 1 << 16
_CHECKSUM_IN_NAME = re.compile(r"-(\d+)b-([0-9a-f]{8})(?:\.full)?\.parquet$")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

ReadRange = Callable[[int, int], bytes]


def with_checksums(parquet: bytes) -> tuple[bytes, str]:
    """The file with its checksums, and the end of its name."""
    length = len(parquet) - 8 - int.from_bytes(parquet[-8:-4], "little")
    pages = memoryview(parquet)[:length]
    tail = _block_checksums(pages) + parquet[length:]
    return b"".join([pages, tail]), f"{length}b-{zlib.crc32(tail):08x}"


def has_checksums(path: str) -> bool:
    return bool(_CHECKSUM_IN_NAME.search(path))


class CheckedParquet(io.RawIOBase):
    """A table's file that raises Damaged rather than give a changed byte.

    Of a file from a release that wrote no checksums, only the end can be checked.
    """

    def __init__(self, path: str, size: int, read_range: ReadRange) -> None:
        self._path, self._size, self._read_range, self._position = path, size, read_range, 0
        named = _CHECKSUM_IN_NAME.search(path)
        self._checked = bool(named)
        self._length = int(named[1]) if named else max(size - 4, 0)
        self._tail = read_range(self._length, size) if size > self._length else b""
        if not self._tail.endswith(b"PAR1"):
            raise Damaged(path, "it does not end as a Parquet file does")
        if named and zlib.crc32(self._tail) != int(named[2], 16):
            raise Damaged(path, "its checksum does not match")

    def check(self) -> None:
        """Read it all."""
        for start in range(0, self._length if self._checked else 0, 16 * BLOCK):
            self._pages(start, min(start + 16 * BLOCK, self._length))

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        end = self._position = self._size if size is None or size < 0 else max(start, min(start + size, self._size))
        tail = self._tail[max(start - self._length, 0) : max(end - self._length, 0)]
        return self._pages(start, min(end, self._length)) + tail

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _pages(self, start: int, end: int) -> bytes:
        if start >= end:
            return b""
        first, last = start // BLOCK, -(-end // BLOCK)
        blocks = self._read_range(first * BLOCK, min(last * BLOCK, self._length))
        if self._checked and _block_checksums(memoryview(blocks)) != self._tail[4 * first : 4 * last]:
            raise Damaged(self._path, "its checksum does not match")
        return blocks[start - first * BLOCK : end - first * BLOCK]


def check_content(path: str, data: bytes) -> None:
    """Raise Damaged if a picture or an adapter is not whole. A PNG has checksums; safetensors has only its length."""
    if path.endswith(".png") and not _is_whole_png(memoryview(data)):
        raise Damaged(path, "it is not a whole PNG file")
    if path.startswith("adapters/") and not _is_whole_safetensors(data):
        raise Damaged(path, "it is not a whole safetensors file")


def _block_checksums(data: memoryview) -> bytes:
    sums = [zlib.crc32(data[start : start + BLOCK]) for start in range(0, len(data), BLOCK)]
    return struct.pack(f"<{len(sums)}I", *sums)


def _is_whole_png(data: memoryview) -> bool:
    if data[:8] != _PNG_SIGNATURE:
        return False
    start = 8
    while (end := start + 8 + int.from_bytes(data[start : start + 4])) + 4 <= len(data):
        if zlib.crc32(data[start + 4 : end]) != int.from_bytes(data[end : end + 4]):
            return False
        if data[start + 4 : start + 8] == b"IEND":
            return True
        start = end + 4
    return False


def _is_whole_safetensors(data: bytes) -> bool:
    start = 8 + int.from_bytes(data[:8], "little")
    try:
        tensors = [tensor for name, tensor in json.loads(data[8:start]).items() if name != "__metadata__"]
        return len(data) == start + max((tensor["data_offsets"][1] for tensor in tensors), default=0)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
