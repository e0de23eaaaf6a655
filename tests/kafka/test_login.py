"""OAuth tokens and AWS credentials. tests/stream/test_security.py logs in to a real broker."""

import ssl
from contextlib import closing
from types import SimpleNamespace

import pytest

from sentuit.errors import SentuitError, Unavailable
from sentuit.kafka.login import ClientCredentials, login_options
from sentuit.settings import Settings
from tests.support.web import JsonService


def test_a_token_is_reused_renewed_and_never_used_near_its_end(monkeypatch):
    def issue(_request):
        return 200, {"access_token": f"issued at {clock.now}", "expires_in": 100}

    clock = SimpleNamespace(now=0)
    with closing(JsonService(issue)) as service:
        settings = Settings(
            kafka_security_protocol="SASL_SSL",
            kafka_sasl_mechanism="OAUTHBEARER",
            kafka_oauth_token_url=f"{service.url}/token/",
            kafka_oauth_scope="kafka",
            kafka_username="my app",
            kafka_password="a:b",
        )
        monkeypatch.setattr("sentuit.kafka.login.time", lambda: clock.now)
        provider = ClientCredentials(settings)

        def token_at(now):
            clock.now = now
            return provider.token()

        assert [token_at(now) for now in (0, 49, 50)] == [f"issued at {n}" for n in (0, 0, 50)]
        form = {"grant_type": "client_credentials", "scope": "kafka"}
        assert service.requests == [("/token/", "my+app:a%3Ab", form)] * 2
        service.answer = lambda _: (503, {})
        assert token_at(110) == "issued at 50"
        with pytest.raises(Unavailable, match="status 503"):
            token_at(130)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"kafka_sasl_mechanism": "AWS_MSK_IAM"}, "SASL_SSL"),
        ({"kafka_sasl_mechanism": "OAUTHBEARER"}, "SENTUIT_KAFKA_OAUTH_TOKEN_URL"),
        ({"kafka_oauth_token_url": "http://127.0.0.1/token"}, "OAUTHBEARER"),
        ({"kafka_oauth_extensions": "logicalCluster"}, "SENTUIT_KAFKA_OAUTH_EXTENSIONS"),
        ({"kafka_check_hostname": False}, "SENTUIT_KAFKA_CA_FILE"),
    ],
)
def test_half_a_login_names_what_is_missing(given, advice):
    with pytest.raises(SentuitError, match=advice):
        Settings.load(**given)


def test_python_3_13_trusts_the_authorities_that_earlier_ones_do(monkeypatch):
    def strict(real=ssl.create_default_context, **options):
        context = real(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    context = login_options(Settings(kafka_bootstrap="kafka+ssl://broker:9096"))["ssl_context"]
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
