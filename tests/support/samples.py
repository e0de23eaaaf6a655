import json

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
