"""These tests read times as people type them."""

from datetime import UTC, datetime

import pytest

from hearts_arena.errors import UserError
from hearts_server.core.times import HOUR, length_in, moment_of, zone_named

BERLIN = zone_named("Europe/Berlin")
FIVE_PM = datetime(2027, 1, 15, 16, tzinfo=UTC).timestamp()


def test_lengths_with_units_and_decimal_commas():
    seconds = {"25ms": 0.025, "25 ms": 0.025, "0,5": 0.5, "0,025": 0.025, "1,5s": 1.5, "25": 25, "1e-3": 0.001}
    assert {text: length_in(text) for text in seconds} == seconds
    hours = {"8": 8, "8h": 8, "8 Hours": 8, "90min": 1.5, "1h30m": 1.5, "1:30": 1.5, "1,5": 1.5}
    assert {text: length_in(text, HOUR) for text in hours} == hours
    for text, cause in [("soon", "no length of time"), ("", "no length of time"), ("1,500", "thousands or decimals")]:
        with pytest.raises(UserError, match=cause):
            length_in(text)


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-15 17:00", "2027-01-15t17:00:00", "2027-01-15T16:00Z", "2027-01-15 17:00:00.5", "2027/1/15 17:00"),
        *("2027-01-15 11:00-05:00", "2027-01-15 18:00 +0200", "2027-01-15 18:00 UTC+2", "2027-01-15 16:00 UTC"),
        *("15.01.2027 17:00", "15.1.2027 17.00", "15/01/2027 17:00", "1/15/2027 5:00 PM", "2027-01-15 17:00 CET"),
        *("Jan 15 2027 5pm", "2027-01-15 5 PM", "Friday, 15 January 2027 at 5 p.m.", "5pm January 15th, 2027"),
    ],
)
def test_one_moment_in_its_many_spellings(text):
    assert moment_of(text, BERLIN) == FIVE_PM


def test_a_date_alone_means_its_end():
    assert {moment_of(text, BERLIN) for text in ("2027-01-15", "15.01.2027", "15 Jan 2027")} == {FIVE_PM + 7 * HOUR - 1}
    assert moment_of("2027-01-15 9:00", BERLIN) == FIVE_PM - 8 * HOUR
    assert moment_of("2027-03-04", BERLIN) == moment_of("4 March 2027", BERLIN) < moment_of("04/04/2027", BERLIN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027", "ambiguous. Write 2027-03-04 for March, or 2027-04-03 for April"),
        ("03.04.2027 17:00", "ambiguous"),
        *((text, "four digits") for text in ("15.01.27", "Jan 15 5pm", "Jan 2027", "Friday", "17:00")),
        *((text, "write one such as") for text in ("soon", "2027-02-30", "2027-15-01", "2027-01-15 25:00", "9" * 50)),
        ("2027-01-15 17:00 EST", "EST is not the time of Europe/Berlin"),
        ("2027-03-28 02:30", "clocks change"),
        ("2027-10-31 02:30", "clocks change"),
    ],
)
def test_a_doubtful_moment_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        moment_of(text, BERLIN)


def test_zones_by_their_cities():
    zones = {"berlin": "Europe/Berlin", "New York": "America/New_York", "asia/tokyo": "Asia/Tokyo", "utc": "UTC"}
    assert {name: zone_named(name).key for name in zones} == zones
    assert zone_named("buenos aires").key.endswith("/Buenos_Aires")
    for name, cause in [("EST", "no time zone"), ("GMT+1", "no time zone"), ("west", "could be")]:
        with pytest.raises(UserError, match=cause):
            zone_named(name)
