"""The adapter to Redis, single or Cluster."""

import random
import ssl
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import msgspec
import redis
from more_itertools import chunked, constrained_batches, sliced
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from sentuit.clock import Timer
from sentuit.errors import SentuitError, Unavailable
from sentuit.settings import Settings
from sentuit.store.change import Change
from sentuit.store.keys import NamespaceKeys
from sentuit.store.state import Field, State

Read = tuple[str, ...]
"""A command, its key and its arguments."""

_SCRIPTS = {
    "read": ["read"],
    "held": ["digests", "held"],
    "change": ["digests", "operations", "samples", "change"],
}
_JOURNAL_IS_BUSY = -1
_WRITERS = 256  # each client picks one of so many write counters, so that the state stays small
_WORDS_IN_A_READ = 7500  # so at most 3,750 keys, as ElastiCache Serverless takes 3,999 arguments
_TRANSIENT_ERRORS = ("OOM", "MISCONF", "BUSY", "NOREPLICAS", "MASTERDOWN", "READONLY")


class _StepKeys(msgspec.Struct):
    keys: list[str]


class Store:
    """Raises Unavailable where trying again may help, and SentuitError where it cannot."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._behind, self._clock_reading = 0.0, Timer(0)
        self._writer, self._writes = Field.WRITES.of(random.SystemRandom().randrange(_WRITERS)), 0
        self.keys = NamespaceKeys(settings.namespace)
        url = urlsplit(settings.redis_url.get_secret_value())
        self.address = url.netloc.rpartition("@")[2] or url.path

    def clock(self) -> float:
        """Redis's time, so that all machines agree. Without the right to ask, this machine's."""
        if self._clock_reading.expired:
            with self._explained(), suppress(redis.ResponseError):
                seconds, microseconds = self._client.time(**self._our_node)
                self._behind = seconds + microseconds / 1e6 - time.time()
            self._clock_reading = Timer(1)
        return time.time() + self._behind

    def state(self) -> State:
        return State(self.read([("HGETALL", self.keys.state)])[0])

    def read(self, reads: Sequence[Read]) -> list[Any]:
        """The answers as of one moment, unless there are so many that Redis would be blocked.

        GET gives bytes or None, and HGETALL a dict. In other answers, what is absent is False.
        """
        answers = []
        with self._explained():
            for group in constrained_batches(reads, _WORDS_IN_A_READ, strict=False):
                keys = dict.fromkeys([self.keys.state, *(read[1] for read in group)])
                answers += self._scripts["read"](list(keys), [msgspec.json.encode(group)])
        return [_decoded(read[0], answer) for read, answer in zip(reads, answers, strict=True)]

    def held(self, key: str, digests: Sequence[str]) -> set[str]:
        """Those of the digests that the set of seen posts, or of withdrawn keys, holds."""
        held: set[str] = set()
        with self._explained():
            for some in sliced(digests, 3000):
                places = self._scripts["held"]([self.keys.state, key], [_packed(some)])
                held.update(some[place - 1] for place in places)
        return held

    def apply(self, change: Change) -> bool:
        """False if the state was not as expected, or if Redis has lost our last write."""
        conditions, steps = change.conditions(self.settings), change.encoded_steps(self.keys.state)
        posts = _packed(change.posts or ())
        with self._explained():
            if not change.adds_counts:
                return all(self._begin(conditions, b"", step) for step in steps)
            if len(steps) == 1:
                return self._begin(conditions | {"counted_at": int(self.clock())}, posts, steps[0])
            # Redis stores compressed entries sooner, and its scripts never need to read them.
            begun = self._begin(conditions, posts, b"", *(zlib.compress(s, 1) for s in steps))
            self._finish_journal()
            return begun

    def purge(
        self, prefix: str, doomed: Callable[[str], object], expect: Mapping[str, str]
    ) -> bool:
        """Deletes the doomed keys in one scan. False if the state changed before that was done."""
        with self._explained():
            keys = filter(doomed, map(bytes.decode, self._client.scan_iter(f"{prefix}*", 2000)))
            for some in chunked(keys, 1000):
                change = Change(expect, even_if_full=True)
                for key in some:
                    change.command("UNLINK", key, "any")
                if not self.apply(change):
                    return False
        return True

    def check_writing(self) -> None:
        """Raises unless this user may run the script that writes. Changes nothing."""
        self.apply(Change({Field.EPOCH: "never"}))

    def info(self, *sections: str) -> dict[str, Any]:
        """Of the node that holds the namespace. Empty where this user may not ask."""
        with self._explained(), suppress(redis.ResponseError):
            return dict(self._client.info(*sections, **self._our_node))
        return {}

    def _begin(
        self, conditions: dict[str, Any], posts: bytes, step: bytes, *entries: bytes
    ) -> bool:
        conditions = conditions | {"writer": self._writer, "writes": self._writes}
        while (answer := self._change(conditions, posts, step, *entries)) == _JOURNAL_IS_BUSY:
            self._finish_journal()
        self._writes = answer
        return bool(answer)

    def _change(self, conditions: object, posts: bytes, step: bytes, *entries: bytes) -> int:
        keys = [self.keys.state, self.keys.journal, self.keys.counts(None), self.keys.seen]
        keys += msgspec.json.decode(step, type=_StepKeys).keys if step else ()
        arguments = [msgspec.json.encode(conditions), posts, step, *entries]
        return int(self._scripts["change"](keys, arguments))

    def _finish_journal(self) -> None:
        """Runs the remaining steps of a large change, whoever began it."""
        conditions = {"from_journal": True, "counted_at": int(self.clock())}
        while entry := self._client.lindex(self.keys.journal, 0):
            self._change(conditions, b"", zlib.decompress(entry), entry)

    @property
    def _our_node(self) -> dict[str, Any]:
        """In a Cluster, the option that sends a command to the node that holds the namespace."""
        if not hasattr(self._client, "get_node_from_key"):
            return {}
        return {"target_nodes": self._client.get_node_from_key(self.keys.state)}

    @cached_property
    def _client(self) -> Any:
        url = self.settings.redis_url.get_secret_value()
        options: dict[str, Any] = {
            "socket_connect_timeout": 3,
            "socket_timeout": 10,
            "protocol": 2,
            "retry": Retry(NoBackoff(), 0),
        }
        if url.startswith("rediss:"):  # Python 3.13's strict checks refuse many private CAs
            options["ssl_exclude_verify_flags"] = [ssl.VERIFY_X509_STRICT]
        if self.settings.redis_ca_file:
            options["ssl_ca_certs"] = str(self.settings.redis_ca_file)
        try:
            single = redis.Redis.from_url(url, **options)
            greeting = single.execute_command("HELLO", 2)  # type: ignore[no-untyped-call]
        except (TypeError, ValueError):
            raise SentuitError("SENTUIT_REDIS_URL has an option that is not valid") from None
        if b"sentinel" in greeting:
            single.close()
            raise SentuitError(
                f"{self.address} is a Redis Sentinel, which holds no data: set SENTUIT_REDIS_URL "
                "to an address that always leads to the primary, or to a node of a Redis Cluster"
            )
        if b"cluster" not in greeting:
            return single
        single.close()
        return redis.RedisCluster.from_url(url, **options)

    @cached_property
    def _scripts(self) -> dict[str, Any]:
        folder = files(__package__) / "scripts"
        names = ", ".join(f"{field.name} = '{field}'" for field in Field)
        return {
            name: self._client.register_script(
                f"local FIELD = {{{names}}}\n"
                + "".join((folder / f"{part}.lua").read_text() for part in parts)
            )
            for name, parts in _SCRIPTS.items()
        }

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, RedisClusterException) as error:
            vars(self).pop("_scripts", None)  # the next call connects afresh
            if client := vars(self).pop("_client", None):
                client.close()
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
            "SENTUIT_REDIS_CA_FILE. If it is self-signed and cannot be had, as on Heroku, end "
            "SENTUIT_REDIS_URL with ?ssl_cert_reqs=none, which turns the check off"
        )
    if isinstance(error, errors.OutOfMemoryError):
        return Unavailable(f"{server} is out of memory: raise its maxmemory, or keep less")
    moving = errors.ReadOnlyError | errors.ClusterError | errors.TryAgainError | errors.AskError
    if isinstance(error, moving) or cause.startswith(_TRANSIENT_ERRORS):
        return Unavailable(f"{server} takes no writes for now ({cause})")
    if isinstance(error, errors.ResponseError):
        return SentuitError(f"{server} answered: {cause}")
    return Unavailable(
        f"cannot reach {server} ({cause}): start it (`deploy/services up`) or set SENTUIT_REDIS_URL"
    )


def _packed(digests: Iterable[str]) -> bytes:
    return bytes.fromhex("".join(digests))


def _decoded(command: str, answer: bytes) -> Any:
    if command == "GET":
        return answer
    value = msgspec.json.decode(answer)
    if command == "HGETALL" and value:  # a script gets a hash as a flat list
        return dict(zip(value[::2], value[1::2], strict=True))
    return value
