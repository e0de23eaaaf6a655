"""Importing this lets kafka-python read a broker's last answer before it hangs up.

The client drops bytes that arrive together with the end of the connection. A refused login is such
an answer, so a wrong password would often look like a broker that cannot be reached.
"""

from collections.abc import Callable
from typing import Any

from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

Receive = Callable[[Any], tuple[bytes, Exception | None]]


def _bytes_first(receive: Receive) -> Receive:
    def patched(transport: Any) -> tuple[bytes, Exception | None]:
        received, error = receive(transport)
        return received, None if received else error  # the next read finds the end again

    return patched


for _transport in (KafkaTCPTransport, KafkaSSLTransport):
    _transport._sock_recv = _bytes_first(_transport._sock_recv)
