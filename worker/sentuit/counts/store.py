"""The adapter to Redis, single or Cluster."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.resources import files
from itertools import islice
from typing import Any, Literal
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from sentuit.counts.change import Change, Encoding
from sentuit.counts.keys import Keys
from sentuit.counts.state import State
from sentuit.errors import SentuitError, Unavailable
from sentuit.settings import Settings

Read = tuple[Literal["HGETALL", "GET"], str]

_PASSING = ("OOM", "MISCONF", "BUSY", "NOREPLICAS")


class Store:
    """Raises Unavailable where trying again may help, and SentuitError where it cannot."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings.namespace)
        url = urlsplit(settings.redis_url.get_secret_value())
        self.address = url.netloc.rpartition("@")[2] or url.path

    def state(self) -> State:
        return self.snapshot([])[0]

    def snapshot(self, reads: Sequence[Read]) -> tuple[State, list[Any]]:
        """The state and the answers to `reads`, all as of one moment."""
        commands, keys = zip(("HGETALL", self.keys.state), *reads, strict=True)
        with self._explained():
            state, *answers = map(_text_fields, self._scripts["read"](keys, commands))
        return State(state), answers

    def apply(self, change: Change) -> bool:
        """False if the state was not as expected. A change that is sent twice applies once."""
        encoding = Encoding(change, self.settings, time.time())
        with self._explained():
            return bool(self._scripts["change"](encoding.keys, [encoding.argument]))

    def purge(self, keys: Keys, expect: dict[str, str]) -> bool:
        """Delete a term's keys, or all but the state, for as long as the state is as expected."""
        with self._explained():
            found = (key.decode() for key in self._client.scan_iter(f"{keys.prefix}*", 2000))
            doomed = (key for key in found if key != keys.state)
            while some := list(islice(doomed, 500)):
                if not self.apply(Change(expect, unlink=some)):
                    return False
        return True

    def newest(self, key: str, since: int) -> list[bytes]:
        with self._explained():
            return list(self._client.zrevrangebyscore(key, "+inf", since))

    def info(self) -> dict[str, Any]:
        """Empty where this user may not ask."""
        with self._explained():
            try:
                return dict(self._client.info())
            except redis.ResponseError:
                return {}

    def close(self) -> None:
        """The next call connects afresh."""
        vars(self).pop("_scripts", None)
        if client := vars(self).pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> Any:
        url = self.settings.redis_url.get_secret_value()
        options: dict[str, Any] = {
            "socket_connect_timeout": 3,
            "socket_timeout": 10,
            "protocol": 2,
            "retry": Retry(NoBackoff(), 0),
        }
        if self.settings.redis_ca_file:
            options["ssl_ca_certs"] = str(self.settings.redis_ca_file)
        try:
            single = redis.Redis.from_url(url, **options)
            greeting = single.execute_command("HELLO", 2)  # type: ignore[no-untyped-call]
        except (TypeError, ValueError):
            raise SentuitError("SENTUIT_REDIS_URL has an option that is not valid") from None
        if b"cluster" not in greeting:
            return single
        single.close()
        return redis.RedisCluster.from_url(url, **options)

    @cached_property
    def _scripts(self) -> dict[str, Any]:
        return {
            name: self._client.register_script((files(__package__) / f"{name}.lua").read_text())
            for name in ("read", "change")
        }

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, RedisClusterException) as error:
            self.close()
            raise _explanation(error, f"Redis at {self.address}") from None


def _explanation(error: Exception, server: str) -> SentuitError:
    errors = redis.exceptions
    cause = str(error).rstrip(".")[:300]
    if isinstance(error, errors.AuthenticationError | errors.NoPermissionError):
        return SentuitError(
            f"{server} refused us ({cause}): check the user and password in SENTUIT_REDIS_URL"
        )
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return SentuitError(
            f"{server} has a certificate that is not trusted ({cause}): check the host's name and "
            "SENTUIT_REDIS_CA_FILE"
        )
    if isinstance(error, errors.OutOfMemoryError):
        return Unavailable(f"{server} is out of memory: raise its maxmemory, or keep less")
    moving = errors.ReadOnlyError | errors.ClusterError | errors.TryAgainError | errors.AskError
    if isinstance(error, moving) or cause.startswith(_PASSING):
        return Unavailable(f"{server} takes no writes for now ({cause})")
    if isinstance(error, errors.ResponseError):
        return SentuitError(f"{server} answered: {cause}")
    return Unavailable(
        f"cannot reach {server} ({cause}): start it (`deploy/services up`) or set SENTUIT_REDIS_URL"
    )


def _text_fields(answer: Any) -> Any:
    """A script gives a hash as a flat list."""
    if not isinstance(answer, list):
        return answer
    return dict(zip(map(bytes.decode, answer[::2]), map(bytes.decode, answer[1::2]), strict=True))
