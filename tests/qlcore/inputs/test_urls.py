import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from qlcore.errors import ItemError, Refused
from qlcore.inputs import read_instructions, read_manifest, read_source


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.path.startswith("/private"):
            return self.send_error(403)
        return super().send_head()

    def send_header(self, keyword, value):
        if not (keyword == "Content-Length" and self.path.startswith("/unsized")):
            super().send_header(keyword, value)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_manifest_on_the_web(write, host):
    write("set/m.csv", "image\npets/six dogs #1.jpg\n")
    write("set/instructions.txt", "add two")
    write("set/pets/six dogs #1.jpg", b"pixels")
    entries = read_manifest(f"http://{host}/set/m.csv?signature=abc")
    assert read_source(entries[0].url) == b"pixels"
    assert read_instructions(f"http://{host}/set/instructions.txt", entries)[0][0].text == "add two"


def test_a_folder_in_another_file_system(tmp_path):
    folder = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe({f"{folder}/a*.png": b"pixels", f"{folder}/instructions.txt": b"add two"})
    entries = read_manifest(folder)
    assert [read_source(entry.url) for entry in entries] == [b"pixels"]
    assert read_instructions(None, entries)[0][0].text == "add two"


def test_credentials_stay_out_of_names_and_messages(write, host):
    urls = [f"http://ann:secret@{host}/a.png?sig=secret{number}" for number in range(2)]
    write("a.png", b"pixels")
    entries = read_manifest(write("m.txt", "\n".join(urls)))
    assert len({entry.image for entry in entries}) == 2
    assert "secret" not in repr(entries)
    assert read_source(entries[0].url) == b"pixels"
    for name, cause in (("gone.csv", "404|does not exist"), ("private.csv", "403")):
        url = f"http://ann:secret@{host}/{name}?sig=secret"
        for read, error in ((read_source, ItemError), (read_manifest, Refused)):
            with pytest.raises(error, match=cause) as failure:
                read(url)
            assert "secret" not in str(failure.value)


def test_a_download_of_unknown_size_stops_at_the_limit(write, host):
    write("unsized.png", bytes(3 * 2**20))
    assert len(read_source(f"http://{host}/unsized.png")) == 3 * 2**20
    with pytest.raises(ItemError, match="limit of 1 MiB"):
        read_source(f"http://{host}/unsized.png", 2**20)


def test_what_is_no_file_fails_by_name(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    for url, cause in (
        (tmp_path / "gone.png", "gone.png does not exist"),
        (tmp_path, "is not a file"),
        (tmp_path / "pipe.png", "is not a file"),
        ("nosuch://bucket/a.png", "Protocol not known"),
    ):
        with pytest.raises(ItemError, match=cause):
            read_source(str(url))
