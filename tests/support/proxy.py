"""A proxy on loopback, which asks for a password and tunnels only to loopback."""

import base64
import contextlib
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    def __init__(self, credentials):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.authorization = "Basic " + base64.b64encode(credentials.encode()).decode()
        self.url = f"http://{credentials}@127.0.0.1:{self.server_port}"
        self.tunnels = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        host, _, port = self.path.partition(":")
        if self.headers.get("Proxy-Authorization") != self.server.authorization:
            return self.send_error(407)
        if host != "127.0.0.1":
            return self.send_error(403)
        self.server.tunnels.append(self.path)
        with contextlib.suppress(OSError), socket.create_connection((host, port)) as target:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: target, target: self.connection}
            while True:
                ready = select.select(other, [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return None
                other[ready].sendall(data)
