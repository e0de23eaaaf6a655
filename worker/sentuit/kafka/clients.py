"""Makes kafka-python's clients, and sorts their errors into passing and lasting ones."""

import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from kafka import errors

from sentuit.errors import SentuitError, Unavailable
from sentuit.kafka import last_words  # noqa: F401
from sentuit.kafka.login import login_options
from sentuit.settings import Settings

Client = TypeVar("Client")

_CREDENTIALS = (
    "check SENTUIT_KAFKA_USERNAME, SENTUIT_KAFKA_PASSWORD and SENTUIT_KAFKA_SASL_MECHANISM"
)
_LASTING: dict[type[BaseException], str] = {
    errors.AuthorizationError: "grant the permissions that `sentuit doctor` lists",
    errors.SaslAuthenticationFailedError: _CREDENTIALS,
    errors.UnsupportedSaslMechanismError: _CREDENTIALS,
    errors.InvalidSessionTimeoutError: "set SENTUIT_SESSION_TIMEOUT_MS within the broker's bounds",
    errors.InvalidTransactionTimeoutError: "lower SENTUIT_SESSION_TIMEOUT_MS",
    errors.InconsistentGroupProtocolError: "another program uses this group: set SENTUIT_GROUP",
    errors.InvalidTopicError: "choose another name for the topic",
    errors.PolicyViolationError: "create the topics yourself",
    errors.IncompatibleBrokerVersion: "name a broker, not a controller, of Kafka 2.8 or later",
    ssl.SSLCertVerificationError: "check the broker's host name and SENTUIT_KAFKA_CA_FILE",
}


def connect(make: Callable[..., Client], settings: Settings, **options: Any) -> Client:
    common = {
        "bootstrap_servers": list(settings.kafka_bootstrap),
        "client_id": "sentuit",
        "bootstrap_timeout_ms": 5000,
        "request_timeout_ms": 15_000,
        "reconnect_backoff_max_ms": 1000,
        **login_options(settings),
    }
    # The client reports every failure to connect as a timeout, and only logs the cause.
    causes, logger = _Causes(), logging.getLogger("kafka.net.manager")
    logger.addHandler(causes)
    try:
        return make(**common | options)
    except errors.KafkaError as error:
        cause = causes.last or error
        raise lasting(cause) or Unavailable(
            f"cannot reach Kafka at {','.join(settings.kafka_bootstrap)} ({cause}): start it "
            "(`deploy/services up`), or check SENTUIT_KAFKA_BOOTSTRAP and "
            "SENTUIT_KAFKA_SECURITY_PROTOCOL"
        ) from None
    finally:
        logger.removeHandler(causes)


@contextmanager
def explained() -> Iterator[None]:
    """Turns the client's errors into SentuitError, or Unavailable if new clients may mend them."""
    try:
        yield
    except errors.KafkaError as error:
        raise lasting(error) or Unavailable(
            f"a Kafka call failed with {str(error)[:300]}"
        ) from error


def lasting(error: BaseException) -> SentuitError | None:
    """The client wraps causes in three ways: chained, as an argument, and as text."""
    text = " ".join(str(error).split())[:300]
    causes = (error, error.__cause__, *error.args)
    for kind, advice in _LASTING.items():
        if any(isinstance(cause, kind) for cause in causes) or kind.__name__ in text:
            return SentuitError(f"Kafka refused ({text}): {advice}")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return SentuitError(
            f"Kafka is not trusted ({text}): {_LASTING[ssl.SSLCertVerificationError]}"
        )
    return None


class _Causes(logging.Handler):
    last: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, BaseException) and not (self.last and lasting(self.last)):
                self.last = argument
