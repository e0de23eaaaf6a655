"""Turns records in the Schema Registry's framing into the JSON that the message reader takes.

A framed record is a zero byte, a schema's id in four bytes, and then Avro or JSON.
"""

import io
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import orjson
from fastavro import parse_schema, schemaless_reader

from sentuit.errors import SentuitError, Unavailable
from sentuit.settings import Settings
from sentuit.tweets.post import Reject, Unreadable
from sentuit.web import Service

MAX_AVRO_BYTES = 2**20
"""Avro has no field names, so it grows many times over when it is decoded."""
_HEADER_BYTES = 5
_SCHEMA_NOT_FOUND = 40403
_REMEDY = "check SENTUIT_SCHEMA_REGISTRY_URL"


class Registry:
    def __init__(self, settings: Settings) -> None:
        assert settings.schema_registry_url
        url = settings.schema_registry_url.get_secret_value()
        parts = urlsplit(url)
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        self.service = Service("the Schema Registry", url, login, settings.kafka_ca_file)
        self._decoder = lru_cache(1000)(self._fetch_decoder)  # an id's schema never changes

    def decode(self, value: bytes | None) -> bytes | Reject | None:
        """A framed record as JSON, and any other as it is.

        Raises Unavailable if the registry cannot say what the schema is: that is no fault of the
        record's, so it must be read again later.
        """
        if not value or value[0] != 0 or len(value) < _HEADER_BYTES:
            return value
        try:
            return self._decoder(int.from_bytes(value[1:_HEADER_BYTES]))(value[_HEADER_BYTES:])
        except Unreadable as problem:
            return Reject(problem.reason, problem.detail, value)

    def check(self) -> None:
        """Raises unless it answers as a registry does, and takes our credentials."""
        self._schema("/schemas/ids/1")

    def _fetch_decoder(self, schema_id: int) -> Callable[[bytes], bytes]:
        # The registry's ids are signed, and it answers a larger one with no error code.
        entry = self._schema(f"/schemas/ids/{schema_id}") if schema_id < 2**31 else None
        if not entry:
            raise Unreadable("bad_schema", f"the Schema Registry has no schema {schema_id}")
        kind = entry.get("schemaType", "AVRO")
        if kind == "JSON":
            return bytes
        if kind != "AVRO":
            return partial(_refuse, f"schema {schema_id} is {kind}: only Avro and JSON are read")
        entries = [*self._references(entry, set()), entry]
        named_types: dict[str, Any] = {}
        try:
            schemas = [parse_schema(orjson.loads(each["schema"]), named_types) for each in entries]
        except Exception:  # fastavro has no one type of error
            return partial(_refuse, f"schema {schema_id} is not valid Avro")
        return partial(_avro_as_json, schema_id, schemas[-1])

    def _references(self, entry: dict[str, Any], seen: set[str]) -> list[dict[str, Any]]:
        """The schemas that `entry` depends on, each after those that it depends on itself."""
        entries = []
        for reference in entry.get("references") or ():
            subject, version = quote(reference["subject"], safe=""), reference["version"]
            path = f"/subjects/{subject}/versions/{version}?deleted=true"
            if path not in seen:
                seen.add(path)
                if referenced := self._schema(path):
                    entries += [*self._references(referenced, seen), referenced]
        return entries

    def _schema(self, path: str) -> dict[str, Any] | None:
        """None only on the registry's own word: a proxy before a dead one may answer 404 too."""
        status, answer = self.service.ask(path)
        if status == 200 and "schema" in answer:
            return answer
        if status == 404 and answer.get("error_code") == _SCHEMA_NOT_FOUND:
            return None
        if status in (401, 403):
            raise SentuitError(f"{self.service.name} refused the user and password: {_REMEDY}")
        raise Unavailable(f"{self.service.name} gave no schema (status {status}): {_REMEDY}")


def _refuse(detail: str, _payload: bytes) -> bytes:
    raise Unreadable("bad_schema", detail)


def _avro_as_json(schema_id: int, schema: Any, payload: bytes) -> bytes:
    if len(payload) > MAX_AVRO_BYTES:
        raise Unreadable("too_large", f"the Avro record has over {MAX_AVRO_BYTES:,} bytes")
    stream = io.BytesIO(payload)
    try:
        value = schemaless_reader(stream, schema, None)
        if not stream.read(1):
            # A schema of plain bytes or a string wraps the message itself.
            value = value.encode() if isinstance(value, str) else value
            return value if isinstance(value, bytes) else orjson.dumps(value, default=_as_text)
    except Exception:  # fastavro has no one type of error
        pass
    raise Unreadable("bad_schema", f"the record does not fit its Avro schema, {schema_id}")


def _as_text(value: object) -> str:
    """For Avro's bytes and decimals, which JSON lacks."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
