"""Logs are JSON lines on standard error. They never hold a tweet's text or a secret."""

import json
import logging
import traceback
from datetime import UTC, datetime

_BUILT_IN = frozenset(vars(logging.makeLogRecord({}))) | {"message"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        if record.exc_info and record.exc_info[0]:
            # An unforeseen error's own text could quote a tweet, so only its type and place go in.
            line["error"] = record.exc_info[0].__name__
            line["stack"] = "".join(traceback.format_tb(record.exc_info[2]))
        return json.dumps(line, default=str)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("sentuit").setLevel(level)
    # The client retries noisily, and at its own DEBUG level it prints whole records.
    kafka = logging.getLogger("kafka")
    kafka.setLevel(logging.INFO if level == "DEBUG" else logging.WARNING)
    kafka.propagate = level == "DEBUG"
