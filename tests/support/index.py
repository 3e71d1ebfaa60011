"""A package index on loopback, which can be told to misbehave."""

import base64
import contextlib
import hashlib
import html
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from packaging.utils import canonicalize_name

from .wheels import build_wheel

JSON_TYPE = "application/vnd.pypi.simple.v1+json"


class Upload(NamedTuple):
    project: str
    content: bytes
    uploaded: str | None
    yanked: bool
    python: str | None


class Index:
    def __init__(self, folder, host="127.0.0.1", certificate=None):
        self.folder = folder
        self.uploads = {}
        self.html_only = False
        self.credentials = None
        self.faults = {}  # a part of a path: "hang", "drip", "proxy", "truncate", "pad", "corrupt", statuses to answer in turn, or a function that chooses
        self.requests = []
        self.headers = {}
        self.released = threading.Event()
        self._server = ThreadingHTTPServer((host, 0), _Handler)
        self._server.index = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://{host}:{self._server.server_port}/simple"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def add(self, name, version, files, uploaded="2020-01-01T00:00:00Z", yanked=False, **options):
        wheel = build_wheel(self.folder, name, version, files, **options)
        self.uploads[wheel.name] = Upload(
            canonicalize_name(name), wheel.read_bytes(), uploaded, yanked, options.get("python")
        )

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        index = self.server.index
        index.requests.append(self.path)
        fault = next((fault for part, fault in index.faults.items() if part in self.path), None)
        fault = fault() if callable(fault) else fault
        expected = (
            index.credentials and "Basic " + base64.b64encode(index.credentials.encode()).decode()
        )
        name = self.path.rstrip("/").rpartition("/")[2]
        if expected and self.headers.get("Authorization") != expected:
            self._send(401, b"")
        elif fault == "hang":
            index.released.wait(120)
        elif fault == "drip":
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not index.released.wait(0.05):
                    self.wfile.write(b"z")
        elif fault == "proxy":
            self._send(200, b'<html><a href="/login">Sign in</a> to go on</html>', "text/html")
        elif isinstance(fault, list) and fault:
            self._send(fault.pop(0), b"")
        elif name in index.uploads:
            self._send_wheel(index.uploads[name].content, fault)
        else:
            self._send_page(
                {file: upload for file, upload in index.uploads.items() if upload.project == name}
            )

    do_HEAD = do_GET

    def _send_wheel(self, content, fault):
        if fault == "pad":
            content += b"\0"
        elif fault == "corrupt":  # another time stamp: still a whole wheel of that size
            content = content[:10] + b"\1" + content[11:]
        self._send(200, content, cut=fault == "truncate")

    def _send_page(self, uploads):
        files = [
            {
                "filename": file,
                "url": f"/files/{file}",
                "hashes": {"sha256": hashlib.sha256(upload.content).hexdigest()},
                "requires-python": upload.python,
                "yanked": upload.yanked,
                "size": len(upload.content),
                **({"upload-time": upload.uploaded} if upload.uploaded else {}),
            }
            for file, upload in uploads.items()
        ]
        if not files:
            self._send(404, b"")
        elif self.server.index.html_only:
            self._send(200, "".join(map(_link, files)).encode(), "text/html")
        else:
            project = next(iter(uploads.values())).project
            page = {"meta": {"api-version": "1.0"}, "name": project, "files": files}
            self._send(200, json.dumps(page).encode(), JSON_TYPE)

    def _send(self, status, body, kind="application/octet-stream", cut=False):
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            for header in self.server.index.headers.items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2] if cut else body)


def _link(file):
    python = (
        f' data-requires-python="{html.escape(file["requires-python"])}"'
        if file["requires-python"]
        else ""
    )
    yanked = ' data-yanked=""' if file["yanked"] else ""
    uploaded = f' data-upload-time="{file["upload-time"]}"' if "upload-time" in file else ""
    return f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}"{python}{yanked}{uploaded}>{file["filename"]}</a>'
