"""Plays story.toml: `track` adds its subjects, `past` prints its last week, `live` goes on."""

import itertools
import json
import math
import random
import re
import subprocess
import sys
import time
import tomllib
from pathlib import Path

STORY = tomllib.loads(Path(__file__).with_name("story.toml").read_text(encoding="utf-8"))
COUNTRIES = {"MX": 30, "ES": 20, "AR": 15, "CO": 15, "CL": 10, "PE": 10}
HOUR, PAST_SECONDS, LIVE_STEP_SECONDS = 3600, 7 * 86_400, 2


def hourly_rate(strand, moment, now):
    if "hours_ago" not in strand:
        local_hour = time.localtime(moment).tm_hour
        return strand["hourly"] * (1 + 0.5 * math.cos(math.tau * (local_hour - 17) / 24))
    progress = (strand["hours_ago"] - (now - moment) / HOUR) / strand["lasts_hours"]
    return strand["hourly"] * 2 * (1 - progress) if 0 <= progress < 1 else 0


def tweets(start, end, now, rng):
    """The tweets of a short stretch of time, in which each strand's rate is taken as constant."""
    for strand in STORY["strands"]:
        moment, rate = start, hourly_rate(strand, start, now) / HOUR
        while rate and (moment := moment + rng.expovariate(rate)) < end:
            template = rng.choice(strand["texts"])
            yield {
                "id": f"{rng.getrandbits(48):x}",
                "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment)),
                "text": re.sub(r"{(.*?)}", lambda slot: rng.choice(slot[1].split("|")), template),
                "variant": rng.choices(list(COUNTRIES), list(COUNTRIES.values()))[0],
                **{name: strand[name] for name in ("author", "retweet") if name in strand},
            }


def track():
    for name, query in STORY["subjects"].items():
        subprocess.run(["sentuit", "track", "add", "--name", name, query], check=True)


def past():
    now, rng = int(time.time()), random.Random(0)
    for start in range(now - PAST_SECONDS, now, 60):
        for tweet in tweets(start, start + 60, now, rng):
            print(json.dumps(tweet))


def live():
    now, rng = time.time(), random.Random()
    for start in itertools.count(now, LIVE_STEP_SECONDS):
        time.sleep(LIVE_STEP_SECONDS)
        for tweet in tweets(start, start + LIVE_STEP_SECONDS, now, rng):
            print(json.dumps(tweet), flush=True)


if __name__ == "__main__":
    {"track": track, "past": past, "live": live}[sys.argv[1]]()
