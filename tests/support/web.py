"""A JSON service on loopback, to stand in for a Schema Registry or an OAuth token endpoint."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl

from tests.support.servers import free_port


class Request(NamedTuple):
    path: str
    login: str
    form: dict


class JsonService:
    """`answer(request)` gives a status and a JSON value. It can stop, and start on its old port."""

    def __init__(self, answer):
        self.answer, self.requests, self.port = answer, [], free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.service = self
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        form = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, login.decode(), dict(parse_qsl(form.decode())))
        self.server.service.requests.append(request)
        status, value = self.server.service.answer(request)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
