from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.samples import read

TIME = "2026-03-13T09:05:00Z"
EPOCH = 1773392700


def post_at(spelled, **settings):
    fields = spelled if isinstance(spelled, dict) else {"created_at": spelled}
    return read({"text": "hola"} | fields, **settings)


@pytest.mark.parametrize(
    "spelled",
    [
        TIME,
        "2026-03-13T03:05:00.999-06:00",
        "2026-03-13 09:05",
        "2026-03-13 09:05:00 UTC",
        "2026-03-13 06:05:00-03",
        "2026-03-13 10:05:00 CET",
        "2026-03-13 03:05:00 -0600 CST",
        "2026-03-13 04:05:00 America/Lima",
        "2026-03-13T10:05:00+01:00[Europe/Madrid]",
        "2026/03/13 09:05:00",
        "13/03/2026 9:05",
        "3/13/26 9:05 AM",
        "13-Mar-2026 09:05AM",
        "Fri Mar 13 09:05:00 +0000 2026",
        "Fri Mar 13 10:05:00 +0100 2026",
        "Fri Mar 13 10:05:00 CET 2026",
        "Fri, 13 Mar 2026 09:05:00 GMT",
        "Fri Mar 13 2026 03:05:00 GMT-0600 (hora estándar central)",
        "Mar 13, 2026 · 9:05 AM UTC",
        "March 13th, 2026 at 09:05AM",
        "9:05 a. m. · 13 mar. 2026",
        "13 de marzo de 2026 6:05:00 a. m. GMT-3",
        "viernes, 13 de marzo de 2026 a las 9:05 h",
        "20260313T090500Z",
        "202603130905",
        202603130905,
        "20260313090500",
        20260313090500,
        *(EPOCH * 10**zeros for zeros in (0, 3, 6, 9)),
        EPOCH + 0.5,
        f"{EPOCH}000.0",
        {"created_at": {"$date": {"$numberLong": f"{EPOCH}000"}}},
        {"date": "2026-03-13", "time": "03:05:00", "timezone": "-0600"},
        {"Fecha": "2026-03-13T00:00:00", "Hora": "10:05", "Zona horaria": "Europe/Madrid"},
        {"created_at": "2026-03-13 03:05:00 CST", "timezone": "UTC-6"},
        {"created_at": "2026-03-13 10:05:00 Hora estándar romance", "timezone": "+0100"},
        {"created_at": "2026-03-13 10:05:00 CET", "time": "10:05:00", "timezone": "+0200"},
        {"created_at": TIME, "timezone": "Bogotá"},
        {"created_at": EPOCH, "time": "04:05", "timezone": -5},
        {"date_utc": "2026-03-13 09:05", "tz": -5},
        {"time": TIME},
        {"date": "2026-03-13", "timestamp_ms": f"{EPOCH}000"},
        {"date": "2026-03-13 04:05", "zone": "America/Lima"},
        {"date": "2026-03-13 04:05", "offset": "-05:00"},
        {"date": "2026-03-13 09:05", "zona": "Norte"},
        {"date": "2026-03-13 09:05", "offset": 5},
    ],
)
def test_times_come_out_in_utc(spelled):
    assert post_at(spelled).created_at == TIME


@pytest.mark.parametrize(
    "spelled",
    [
        "ayer",
        "09:05",
        "marzo de 2026",
        "13 de marzo 9:05",
        "2026-02-30T09:05:00Z",
        "01/03/2026",
        "26-03-13",
        "2026-03-13 09.05",
        "2026-03-13 09-05-00",
        "2026-03-13-06:00",
        "2026-03-13 03:05:00 CST",
        "2026-10-25 02:30:00 Europe/Madrid",
        "2026031309",
        "2603130905",
        [2026, 3, 13, 9, 5],
        "13032026",
        "130320260905",
        "1.77339E+12",
        46094.378,
        1e300,
        True,
        {"date": "2026-03-13 09:05", "timezone": "Central Time"},
        {"date": "2026-03-13 09:05", "timezone": -300},
        {"date": "2026-03-13", "time": "por la tarde"},
    ],
)
def test_a_time_in_doubt_is_refused(spelled):
    assert post_at(spelled).reason == "bad_field"


def test_dates_alone():
    assert post_at(20260301).created_at == "2026-03-01T00:00:00Z"
    assert post_at("mar, 3 feb 2026").created_at == "2026-02-03T00:00:00Z"
    assert post_at("01/03/2026", date_order="dmy").created_at == "2026-03-01T00:00:00Z"
    assert post_at("01/03/2026", date_order="mdy").created_at == "2026-01-03T00:00:00Z"
    assert post_at("2026/03/01", date_order="dmy").created_at == "2026-03-01T00:00:00Z"
    assert post_at({"hora": "09:05"}).created_at is None


DATES = "%Y-%m-%d|%Y/%m/%d|%Y%m%d|%d/%m/%Y|%d.%m.%Y|%d-%b-%y|%B %d, %Y|%a %d %b %Y".split("|")
CLOCKS = "%H:%M:%S%z|%H:%M %z|%I:%M %p GMT%z|%H:%M:%S.%f %z".split("|")


@given(
    st.integers(EPOCH // 60 - 10**7, EPOCH // 60 + 10**6),
    st.integers(-24, 28),
    st.sampled_from(DATES),
    st.sampled_from(CLOCKS),
)
def test_any_moment_is_read_back(minutes, half_hours, date_form, clock_form):
    moment = datetime.fromtimestamp(60 * minutes, UTC)
    local = moment.astimezone(timezone(timedelta(minutes=30 * half_hours)))
    post = post_at(local.strftime(f"{date_form} {clock_form}"), date_order="dmy")
    assert post.created_at == moment.strftime("%Y-%m-%dT%H:%M:%SZ")
