"""The client's options for TLS and SASL."""

import ssl
from typing import Any

from sentuit.errors import SentuitError
from sentuit.settings import Settings


def login_options(settings: Settings) -> dict[str, Any]:
    password = settings.kafka_password
    return {
        "security_protocol": settings.kafka_security_protocol,
        "ssl_context": _tls(settings),
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": password.get_secret_value() if password else None,
    }


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if "SSL" not in settings.kafka_security_protocol:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
    except OSError as error:
        raise SentuitError(
            f"cannot load the Kafka certificates ({error}): give PEM files with no password"
        ) from None
    return context
