"""A TCP proxy that passes a request on, and then cuts the line instead of bringing its reply."""

import socket
import socketserver
import threading
from contextlib import suppress


class ReplyDropper(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream_port, marker, times):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.upstream_port, self.marker, self.left = upstream_port, marker, times
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Connection(socketserver.BaseRequestHandler):
    doomed = False

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream:
            threading.Thread(target=self.bring_replies, args=[upstream], daemon=True).start()
            with suppress(OSError):
                while request := self.request.recv(2**16):
                    self.doomed |= self.server.left > 0 and self.server.marker in request
                    upstream.sendall(request)

    def bring_replies(self, upstream):
        with suppress(OSError):
            while reply := upstream.recv(2**16):
                if self.doomed:
                    self.server.left -= 1
                    self.request.shutdown(socket.SHUT_RDWR)
                    return
                self.request.sendall(reply)
