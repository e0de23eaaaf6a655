"""The client's options for TLS and SASL."""

import ssl
import threading
from functools import cache
from time import time
from typing import Any
from urllib.parse import quote_plus

from kafka.net.sasl.oauth import AbstractTokenProvider

from sentuit.errors import SentuitError, Unavailable
from sentuit.settings import Settings
from sentuit.web import Service, tls_context

_ASSUMED_TOKEN_SECONDS = 60


def login_options(settings: Settings) -> dict[str, Any]:
    """Credentials are fetched here first, since the client would report a failure as a timeout."""
    options: dict[str, Any] = {
        "security_protocol": settings.kafka_security_protocol,
        "ssl_context": _tls(settings),
        "sasl_mechanism": settings.kafka_sasl_mechanism,
    }
    if settings.kafka_sasl_mechanism == "AWS_MSK_IAM":
        _check_aws()
    elif settings.kafka_sasl_mechanism == "OAUTHBEARER":
        login = tuple(value for name, value in settings if name.startswith("kafka_"))
        provider = _providers.setdefault(login, ClientCredentials(settings))
        options["sasl_oauth_token_provider"] = provider
        provider.token()
    elif settings.kafka_password:
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password.get_secret_value()
    return options


class ClientCredentials(AbstractTokenProvider):  # type: ignore[misc]
    """OAuth 2's client credentials grant. A token is renewed once half its life has passed."""

    def __init__(self, settings: Settings) -> None:
        url, secret = settings.kafka_oauth_token_url, settings.kafka_password
        assert url and settings.kafka_username and secret
        # RFC 6749, section 2.3.1, asks for this quoting.
        login = quote_plus(settings.kafka_username), quote_plus(secret.get_secret_value())
        self._service = Service("the token endpoint", url, login, settings.kafka_ca_file)
        self._form = {"grant_type": "client_credentials"}
        if settings.kafka_oauth_scope:
            self._form["scope"] = settings.kafka_oauth_scope
        self._extensions = dict(pair.split("=", 1) for pair in settings.kafka_oauth_extensions)
        self._lock = threading.Lock()
        self._token, self._renew_at, self._usable_until = "", 0.0, 0.0

    def token(self) -> str:
        with self._lock:
            if time() >= self._renew_at:
                try:
                    self._fetch()
                except Unavailable:
                    if time() >= self._usable_until:
                        raise
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def _fetch(self) -> None:
        asked_at = time()
        status, answer = self._service.ask(form=self._form)
        if status in (400, 401, 403):
            raise SentuitError(
                f"{self._service.name} refused the client (status {status}): check "
                "SENTUIT_KAFKA_USERNAME, SENTUIT_KAFKA_PASSWORD and SENTUIT_KAFKA_OAUTH_SCOPE"
            )
        if status != 200 or not answer.get("access_token"):
            raise Unavailable(
                f"{self._service.name} gave no token (status {status}): check "
                "SENTUIT_KAFKA_OAUTH_TOKEN_URL"
            )
        life = float(answer.get("expires_in") or _ASSUMED_TOKEN_SECONDS)
        self._token = answer["access_token"]
        # Stop using it early: the broker refuses an expired token as it does a wrong password.
        self._renew_at, self._usable_until = asked_at + life / 2, asked_at + 0.75 * life


_providers: dict[object, ClientCredentials] = {}  # clients with the same login share a token


@cache
def _check_aws() -> None:
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    try:
        session = Session()
        if not session.get_config_variable("region"):
            raise SentuitError("AWS_MSK_IAM needs the cluster's region: set AWS_DEFAULT_REGION")
        if not (credentials := session.get_credentials()):
            raise SentuitError(
                "AWS_MSK_IAM has no credentials: give this machine a role, or set AWS_PROFILE, or "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise SentuitError(f"cannot load the AWS credentials: {error}") from None


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if "SSL" not in settings.kafka_security_protocol:
        return None
    try:
        context = tls_context(settings.kafka_ca_file)
        context.check_hostname = settings.kafka_check_hostname
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
    except OSError as error:
        raise SentuitError(
            f"cannot load the Kafka certificates ({error}): give PEM files with no password"
        ) from None
    return context
