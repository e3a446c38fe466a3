"""A model hub on loopback, with as much of the real one's interface as its client needs to download."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

REVISION = "a" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        """For each name, its files' content by path."""
        self.withheld = set()
        self.requests = []

    def publish(self, name, files):
        """The pack entry for a new repository."""
        self.repositories[name] = files
        return {"hub": name, "revision": REVISION}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        name, kind, path = re.match(rf"(?:/api/models)?/(.+?)/(tree|resolve)/{REVISION}/?([^?]*)", self.path).groups()
        files, path = self.server.repositories.get(name), unquote(path)
        if files is None or (self.command == "GET" and path in self.server.withheld):
            return self.send_error(403)
        listing = [{"type": "file", "path": one, "size": len(data), "oid": _oid(data)} for one, data in files.items()]
        body = json.dumps(listing).encode() if kind == "tree" else files[path]
        self.send_response(200)
        for header, value in {"Content-Length": len(body), "ETag": _oid(body), "X-Repo-Commit": REVISION}.items():
            self.send_header(header, value)
        self.end_headers()
        return self.command == "GET" and self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def _oid(data):
    return hashlib.sha1(data).hexdigest()
