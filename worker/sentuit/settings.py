"""Every setting, read from `SENTUIT_…` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from sentuit.errors import SentuitError


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return tuple(item.strip() for item in value.split(",") if item.strip())
    return value


def _check_redis_url(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        valid = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
    except ValueError:
        valid = False  # the error's own text can quote the password
    if not valid:
        raise ValueError("write it as redis://[:PASSWORD@]HOST:PORT/DB, password percent-encoded")
    return url


_Item = TypeVar("_Item")
CommaList = Annotated[tuple[_Item, ...], NoDecode, BeforeValidator(_split_commas)]
Lower = BeforeValidator(lambda value: str(value).lower())
Upper = BeforeValidator(lambda value: str(value).upper())
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class ModelSettings(BaseSettings):
    """What labelling needs, with or without servers."""

    model_config = SettingsConfigDict(
        env_prefix="SENTUIT_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    model: Path | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$"), Lower] = "auto"
    threads: int | None = Field(None, ge=1, le=1024)
    variants: CommaList[Annotated[str, Upper]] = ()
    variant_threshold: float | None = Field(None, ge=0, le=1)
    reject_other_languages: bool = True

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """The environment's settings, under those of `overrides` that are not None."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = f"SENTUIT_{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
            raise SentuitError(name + problem["msg"].removeprefix("Value error, ")) from None


class Settings(ModelSettings):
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

    input_topic: Name = "tweets"
    output_topic: Name = "tweets.labelled"
    reject_topic: Name = "tweets.rejected"
    group: Name = "sentuit"
    replication_factor: int | None = Field(None, ge=1, le=9)
    session_timeout_ms: int = Field(15_000, ge=100, le=600_000)
    batch_size: int = Field(1000, ge=1, le=20_000)
    batch_wait_ms: int = Field(25, ge=0, le=2000)

    redis_url: Annotated[SecretStr, AfterValidator(_check_redis_url)] = SecretStr(
        "redis://127.0.0.1:6379/0"
    )
    redis_ca_file: FilePath | None = None
    namespace: Annotated[str, Field(pattern=r"^[\w.:-]{1,200}$")] = "sentuit"
    track: CommaList[str] = ()
    minute_retention_hours: int = Field(48, ge=1, le=24 * 90)
    hour_retention_days: int = Field(90, ge=1, le=3650)
    day_retention_days: int = Field(1100, ge=1, le=36_500)
    examples: int = Field(200, ge=0, le=5000)

    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=0, le=65_535)
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], Upper] = "INFO"

    @property
    def patience_seconds(self) -> float:
        """A rebalance or a dead worker's transaction may last a session; twice that is stuck."""
        return 2 * self.session_timeout_ms / 1000 + 10

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len({self.input_topic, self.output_topic, self.reject_topic}) < 3:
            raise ValueError("the input, output and reject topics need three different names")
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
        if self.redis_ca_file and not self.redis_url.get_secret_value().startswith("rediss:"):
            raise ValueError("SENTUIT_REDIS_CA_FILE needs a SENTUIT_REDIS_URL with rediss://")
        return self


class DashboardSettings(Settings):
    dashboard_host: str = "127.0.0.1"
    dashboard_port: int = Field(
        default_factory=lambda: os.environ.get("PORT") or 8050,
        ge=0,
        le=65_535,
        validate_default=True,
    )
    dashboard_allowed_hosts: CommaList[Annotated[str, Lower]] = ()
