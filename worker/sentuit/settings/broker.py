"""How to reach Kafka and log in."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    FilePath,
    SecretStr,
    model_validator,
)

from sentuit.settings.base import CommaList, Environment, Upper


class BrokerSettings(Environment):
    kafka_bootstrap: CommaList[Annotated[str, Field(pattern=r"^[\w.:\[\]-]+$")]] = (
        "127.0.0.1:9092",
    )
    kafka_security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], Upper
    ] = "PLAINTEXT"
    kafka_sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Upper] = (
        "PLAIN"
    )
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        uses_sasl = self.kafka_security_protocol.startswith("SASL")
        if uses_sasl != bool(self.kafka_username) or uses_sasl != bool(self.kafka_password):
            raise ValueError(
                "SENTUIT_KAFKA_USERNAME and SENTUIT_KAFKA_PASSWORD go together with "
                "SENTUIT_KAFKA_SECURITY_PROTOCOL=SASL_SSL or SASL_PLAINTEXT"
            )
        if (self.kafka_ca_file or self.kafka_cert_file) and "SSL" not in (
            self.kafka_security_protocol
        ):
            raise ValueError(
                "Kafka certificates need SENTUIT_KAFKA_SECURITY_PROTOCOL=SSL or SASL_SSL"
            )
        return self
