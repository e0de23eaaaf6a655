"""TCP proxies: one that loses replies, and one that delays everything."""

import queue
import socket
import socketserver
import threading
import time
from contextlib import suppress


class ReplyDropper(socketserver.ThreadingTCPServer):
    """Passes a request on, and then cuts the line instead of bringing its reply."""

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


class Delayer(socketserver.ThreadingTCPServer):
    """A slow link to a Kafka broker. It puts its own port in the broker's advertised address."""

    daemon_threads = True

    def __init__(self, upstream_port, round_trip_seconds):
        super().__init__(("127.0.0.1", 0), _SlowConnection)
        self.upstream_port, self.delay = upstream_port, round_trip_seconds / 2
        self.port = self.server_address[1]
        self.bootstrap = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _SlowConnection(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream:
            threading.Thread(target=self.relay, args=[upstream, self.request], daemon=True).start()
            self.relay(self.request, upstream)

    def relay(self, source, target):
        ports = self.server.upstream_port, self.server.port
        real, own = (b"127.0.0.1" + port.to_bytes(4) for port in ports)
        on_the_way = queue.SimpleQueue()

        def deliver():
            with suppress(OSError):
                for due, piece in iter(on_the_way.get, None):
                    time.sleep(max(0, due - time.monotonic()))
                    target.sendall(piece.replace(real, own))
                target.shutdown(socket.SHUT_RDWR)

        delivering = threading.Thread(target=deliver, daemon=True)
        delivering.start()
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(2**20):
                on_the_way.put((time.monotonic() + self.server.delay, piece))
        on_the_way.put(None)
        delivering.join()
