import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from qlcore.errors import ItemError, Refused
from qlcore.inputs import read_instructions, read_manifest, read_source
from tests.support.s3 import s3_server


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


def test_a_folder_in_a_bucket_shows_what_has_arrived_since(tmp_path):
    with s3_server(tmp_path) as server:
        folder = server.new_url()
        writer = fsspec.filesystem("s3", skip_instance_cache=True)
        writer.pipe({f"{folder}/a [1]?.png": b"first", f"{folder}/instructions.txt": b"add two"})
        assert read_instructions(None, read_manifest(folder))[0][0].text == "add two"
        writer.pipe({f"{folder}/b #2.png": b"second", f"{folder}/lists/m.csv": b"image\n..\\b #2.png\ngone.png"})
        assert [read_source(entry.url) for entry in read_manifest(folder)] == [b"first", b"second"]
        there, gone = read_manifest(f"{folder}/lists/m.csv")
        assert read_source(there.url) == b"second"
        with pytest.raises(ItemError, match="png does not exist"):
            read_source(gone.url)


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
