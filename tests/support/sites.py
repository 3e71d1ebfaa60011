"""Serve a folder on loopback, and tamper with a published site."""

import contextlib
import functools
import gzip
import hashlib
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from reconcile.serialization import canonical


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def end_headers(self):
        self.server.requests.append(self.path)
        if self.server.calls_gzip_an_encoding and self.path.endswith(".gz"):
            self.send_header("Content-Encoding", "gzip")
        super().end_headers()


@contextlib.contextmanager
def served(folder, calls_gzip_an_encoding=False):
    """The site is in a sub-folder, as on GitHub Pages."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_Handler, directory=folder.parent)
    )
    server.requests, server.calls_gzip_an_encoding = [], calls_gzip_an_encoding
    server.url = f"http://127.0.0.1:{server.server_port}/{folder.name}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def snapshot_file(site, version, name="lib"):
    (path,) = site.glob(f"packages/{name}/{version}/*.gz")
    return path


@contextlib.contextmanager
def forging(site):
    """Change the manifest or the files as a dishonest publisher would, correcting every hash."""
    manifest = json.loads((site / "manifest.json").read_bytes())
    yield manifest
    for file in manifest["files"]:
        if (
            ".." not in file["path"]
            and (site / file["path"]).is_relative_to(site)
            and (site / file["path"]).is_file()
        ):
            content = (site / file["path"]).read_bytes()
            file.update(sha256=hashlib.sha256(content).hexdigest(), size=len(content))
    del manifest["digest"]
    manifest["digest"] = hashlib.sha256(canonical(manifest)).hexdigest()
    (site / "manifest.json").write_text(json.dumps(manifest))


def forge_snapshot(site, version, change):
    path = snapshot_file(site, version)
    snapshot = json.loads(gzip.decompress(path.read_bytes()))
    change(snapshot)
    snapshot["digest"] = hashlib.sha256(canonical(snapshot["api"])).hexdigest()
    content = json.dumps(snapshot).encode()
    with forging(site) as manifest:
        path.write_bytes(gzip.compress(content))
        (listed,) = [s for s in manifest["packages"][0]["snapshots"] if s["version"] == version]
        listed.update(digest=snapshot["digest"], expanded=len(content))
