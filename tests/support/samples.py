import json

from sentuit.settings import ReadingSettings
from sentuit.tweets.messages import MessageReader
from tests.support.servers import ROOT

SAMPLE_FILE = ROOT / "deploy/demo/tweets.jsonl"
SAMPLES = [json.loads(line) for line in SAMPLE_FILE.read_text().splitlines()]
SPANISH = SAMPLES[:-1]
MARCH = 1_772_355_912  # 2026-03-01T09:05:12Z


def tweets(first, count):
    """Messages with the ids first, first + 1, …, spread over some hours."""
    return [
        SPANISH[number % len(SPANISH)]
        | {"id": str(number), "created_at": MARCH + 7 * (number % 3000)}
        for number in range(first, first + count)
    ]


def read_all(value, **settings):
    """The items of one message, which is given as bytes or as a JSON value."""
    message = value if isinstance(value, bytes) else json.dumps(value).encode()
    return MessageReader(ReadingSettings.load(**settings) if settings else None).read(message)


def read(value, **settings):
    (item,) = read_all(value, **settings)
    return item
