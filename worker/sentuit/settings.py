"""Every setting, read from `SENTUIT_…` environment variables. docs/settings.md explains each.

Each class adds to the one before it, so a command is not stopped by a setting that it never uses.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from urllib.parse import SplitResult, urlsplit

import pydantic
from pydantic import BeforeValidator, Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from sentuit.errors import SentuitError


def _listed(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _joined(value).split(","))))


def _joined(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _url_check(is_valid: Callable[[SplitResult], object], advice: str) -> pydantic.AfterValidator:
    """Its error is only the advice, because the parser's own could quote a password."""

    def check(url: str | SecretStr) -> str | SecretStr:
        with suppress(ValueError):
            parts = urlsplit(url if isinstance(url, str) else url.get_secret_value())
            if is_valid(parts) and parts.port != 0:
                return url
        raise ValueError(advice)

    return pydantic.AfterValidator(check)


_Item = TypeVar("_Item")
_Split = BeforeValidator(lambda value: _listed(value) if isinstance(value, str) else value)
CommaList = Annotated[tuple[_Item, ...], NoDecode, _Split]
Lower = BeforeValidator(lambda value: str(value).lower())
Upper = BeforeValidator(lambda value: str(value).upper())
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
DateOrder = Literal["dmy", "mdy"]
FieldName = Literal[
    "text", "id", "created_at", "variant", "author", "url", "retweet", "reply", "location", "label"
]
_HEROKU_SCHEME = "kafka+ssl://"
_HttpUrl = _url_check(
    lambda url: url.scheme in ("http", "https") and url.hostname and "@" not in "".join(url[2:]),
    "give one http:// or https:// URL, with any / # or ? in a password percent-encoded",
)
_RedisUrl = _url_check(
    lambda url: url.scheme in ("redis", "rediss", "unix"),
    "write it as redis://[:PASSWORD@]HOST:PORT/DB, password percent-encoded, with the address of "
    "the primary or of a Cluster node, and not of a Sentinel",
)


class ReadingSettings(BaseSettings):
    """Where the fields of a message are, and which of them a result keeps."""

    model_config = SettingsConfigDict(
        env_prefix="SENTUIT_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    fields: Annotated[dict[str, str], NoDecode] = {}
    keep: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)] = ()
    text_column: str | None = None
    date_order: DateOrder | None = None

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """The environment's settings, under those of `overrides` that are not None."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            name = f"SENTUIT_{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
            raise SentuitError(name + problem["msg"].removeprefix("Value error, ")) from None

    @property
    def paths(self) -> dict[str, str]:
        """The path of each field that the user has located. `text_column` is the text's."""
        return ({"text": self.text_column} if self.text_column else {}) | self.fields

    @field_validator("fields", mode="before")
    @classmethod
    def _read_fields(cls, value: object) -> object:
        """Takes `text=body,id=key`, a list of such strings, or a dictionary."""
        if not isinstance(value, dict):
            # A column's name may hold a comma, so only a comma before `NAME=` separates.
            pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", _joined(value))]
            value = {name.strip(): path.strip(" ,") for name, _, path in pairs if name or path}
        if not all(name in get_args(FieldName) and path for name, path in value.items()):
            raise ValueError(f"write NAME=PATH, with one of {', '.join(get_args(FieldName))}")
        return value


class ModelSettings(ReadingSettings):
    """All that labelling needs, with or without servers."""

    model: Path | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$"), Lower] = "auto"
    threads: int | None = Field(None, ge=1, le=1024)
    precision: Annotated[Literal["fast", "float32"], Lower] = "fast"
    variants: CommaList[Annotated[str, Upper]] = ()
    variant_threshold: float | None = Field(None, ge=0, le=1)
    reject_other_languages: bool = True


class FileSettings(ModelSettings):
    """All that reading and labelling a file needs."""

    format: Annotated[Literal["auto", "lines", "json", "table"], Lower] = "auto"
    encoding: str | None = None

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("name an encoding such as utf-8, windows-1252 or utf-16-le") from None
        return name


class Settings(FileSettings):
    """All that a worker or a command needs."""

    kafka_bootstrap: CommaList[Annotated[str, Field(pattern=r"^[\w.:\[\]-]+$")]] = (
        "127.0.0.1:9092",
    )
    kafka_security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], Upper
    ] = "PLAINTEXT"
    kafka_sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"], Upper
    ] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_oauth_token_url: Annotated[str, _HttpUrl] | None = None
    kafka_oauth_scope: str | None = None
    kafka_oauth_extensions: CommaList[Annotated[str, Field(pattern=r"^[A-Za-z]+=[ -~]+$")]] = ()
    kafka_ca_file: FilePath | None = None
    kafka_check_hostname: bool = True
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    schema_registry_url: Annotated[SecretStr, _HttpUrl] | None = None

    input_topic: Name = "tweets"
    output_topic: Name = "tweets.labelled"
    reject_topic: Name = "tweets.rejected"
    delete_topic: Name = "tweets.deleted"
    group: Name = "sentuit"
    replication_factor: int | None = Field(None, ge=1, le=9)
    session_timeout_ms: int = Field(15_000, ge=100, le=600_000)
    workers: int = Field(1, ge=1, le=256)
    batch_size: int = Field(4000, ge=1, le=20_000)
    batch_wait_ms: int = Field(25, ge=0, le=2000)

    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=0, le=65_535)
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], Upper] = "INFO"

    redis_url: Annotated[SecretStr, _RedisUrl] = SecretStr("redis://127.0.0.1:6379/0")
    redis_ca_file: FilePath | None = None
    namespace: Annotated[str, Field(pattern=r"^[\w.:-]{1,200}$")] = "sentuit"
    track: CommaList[str] = ()
    minute_retention_hours: int = Field(48, ge=1, le=24 * 90)
    hour_retention_days: int = Field(90, ge=1, le=3650)
    day_retention_days: int = Field(1100, ge=1, le=36_500)
    examples: int = Field(200, ge=0, le=5000)
    example_retention_hours: int = Field(48, ge=1, le=24 * 40)
    max_examples: int = Field(500_000, ge=10, le=100_000_000)
    repeat_window_hours: int = Field(72, ge=1, le=24 * 365)
    max_remembered_posts: int = Field(20_000_000, ge=1, le=2_000_000_000)

    @property
    def topics(self) -> tuple[str, str, str, str]:
        return self.input_topic, self.output_topic, self.reject_topic, self.delete_topic

    @property
    def patience_seconds(self) -> float:
        """A wait this long is a fault. A rebalance or a transaction takes at most one session."""
        return 2 * self.session_timeout_ms / 1000 + 10

    @model_validator(mode="before")
    @classmethod
    def _read_heroku_urls(cls, given: dict[str, object]) -> dict[str, object]:
        servers = given.get("kafka_bootstrap")
        if not (isinstance(servers, str) and _HEROKU_SCHEME in servers):
            return given
        hosts = servers.replace(_HEROKU_SCHEME, "")
        return {"kafka_security_protocol": "SSL"} | given | {"kafka_bootstrap": hosts}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        protocol, mechanism = self.kafka_security_protocol, self.kafka_sasl_mechanism
        uses_sasl = protocol.startswith("SASL")
        if mechanism == "AWS_MSK_IAM":
            if protocol != "SASL_SSL" or self.kafka_username or self.kafka_password:
                raise ValueError(
                    "AWS_MSK_IAM needs SENTUIT_KAFKA_SECURITY_PROTOCOL=SASL_SSL, and takes AWS's "
                    "own credentials in place of SENTUIT_KAFKA_USERNAME and SENTUIT_KAFKA_PASSWORD"
                )
        elif uses_sasl != bool(self.kafka_username) or uses_sasl != bool(self.kafka_password):
            raise ValueError(
                "SENTUIT_KAFKA_USERNAME and SENTUIT_KAFKA_PASSWORD go together with "
                "SENTUIT_KAFKA_SECURITY_PROTOCOL=SASL_SSL or SASL_PLAINTEXT"
            )
        oauth = (mechanism == "OAUTHBEARER", self.kafka_oauth_token_url)
        if any(oauth) and not (all(oauth) and uses_sasl):
            raise ValueError(
                "SENTUIT_KAFKA_SASL_MECHANISM=OAUTHBEARER goes together with "
                "SENTUIT_KAFKA_OAUTH_TOKEN_URL and SENTUIT_KAFKA_SECURITY_PROTOCOL=SASL_SSL"
            )
        if (self.kafka_ca_file or self.kafka_cert_file) and "SSL" not in protocol:
            raise ValueError(
                "Kafka certificates need SENTUIT_KAFKA_SECURITY_PROTOCOL=SSL or SASL_SSL"
            )
        # Without either, a public certificate for any host would pass as the broker's.
        if not (self.kafka_check_hostname or self.kafka_ca_file):
            raise ValueError("SENTUIT_KAFKA_CHECK_HOSTNAME=false needs SENTUIT_KAFKA_CA_FILE")
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("the input, output, reject and delete topics need different names")
        if self.redis_ca_file and not self.redis_url.get_secret_value().startswith("rediss:"):
            raise ValueError("SENTUIT_REDIS_CA_FILE needs a SENTUIT_REDIS_URL with rediss://")
        return self


class DashboardSettings(Settings):
    """Adds where the dashboard listens, and how many subjects it gives to Prometheus."""

    dashboard_host: str = "127.0.0.1"
    dashboard_port: int = Field(
        default_factory=lambda: os.environ.get("PORT") or 8050,
        ge=0,
        le=65_535,
        validate_default=True,
    )
    dashboard_allowed_hosts: CommaList[Annotated[str, Lower]] = ()
    dashboard_gauges: int = Field(50, ge=0, le=500)
    dashboard_metrics_port: int | None = Field(None, ge=1, le=65_535)
