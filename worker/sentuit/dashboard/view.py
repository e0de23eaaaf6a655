"""All that the page shows for one filter."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sentuit.analysis.queries import Counts
from sentuit.analysis.report import Row
from sentuit.counts.keys import DAY, HOUR, Grain

TERMS_COMPARED, EXAMPLES_SHOWN = 12, 12


def view_of(counts: Counts, asked: Mapping[str, str]) -> dict[str, Any]:
    term, variant = asked.get("term") or None, asked.get("variant") or None
    retweets, zone = asked.get("retweets") != "no", asked.get("tz")
    since, until = asked.get("since") or None, asked.get("until") or None
    last = None if since else asked.get("last") or "1h"
    grain = asked.get("grain") or _grain_for(
        counts.query(last=last, since=since, until=until, timezone=zone).summary
    )
    report = counts.query(
        term=term,
        variant=variant,
        last=last,
        since=since,
        until=until,
        timezone=zone,
        retweets=retweets,
        grain=grain,  # type: ignore[arg-type]
    )
    same: dict[str, Any] = {
        "since": report.summary.start,
        "until": report.summary.end,
        "timezone": zone,
        "retweets": retweets,
    }
    tracked = [each.text for each in counts.terms()]
    compared = [
        counts.query(term=text, variant=variant, **same).summary
        for text in dict.fromkeys(
            [*filter(None, [report.summary.term]), *counts.busiest_terms(TERMS_COMPARED)]
        )
    ]
    until_now = report.counted_until and (datetime.now(UTC) - report.counted_until).total_seconds()
    return report.model_dump(mode="json") | {
        "grain": grain,
        "age_seconds": until_now,
        "all_time": counts.query().summary.total,
        "countries": [
            row.model_dump(mode="json") for row in counts.query(term=term, **same).variants
        ],
        "tracked": tracked,
        "terms": [row.model_dump(mode="json") for row in compared],
        "examples": [
            example
            for example in counts.examples(term, variant, retweets)
            if _within(example, report.summary)
        ][:EXAMPLES_SHOWN],
    }


def _grain_for(whole: Row) -> Grain:
    seconds = (whole.end - whole.start).total_seconds() if whole.start and whole.end else 0
    return "minute" if seconds <= 7 * HOUR else "hour" if seconds <= 8 * DAY else "day"


def _within(example: dict[str, Any], whole: Row) -> bool:
    if not (example["created_at"] and whole.start and whole.end):
        return False
    return whole.start <= datetime.fromisoformat(example["created_at"]) < whole.end
