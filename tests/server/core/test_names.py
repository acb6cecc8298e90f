"""These tests cover which texts give away a student id or an address."""

import pytest

from hearts_server.core.model import Person
from hearts_server.core.names import gives_away


@pytest.mark.parametrize(
    ("person", "telling", "harmless"),
    [
        (Person("00102"), ["00102", "102", "hw1_00102_final", "s00102"], ["1020", "bot", "v2"]),
        (Person("730002001"), ["a2730002001", "730,002,001"], ["7300", "2001"]),
        (Person("7"), ["7", "007"], ["lucky7", "v7"]),
        (Person("S1234567"), ["s1234567-bot", "1234567"], ["s123"]),
        (Person("jdoe"), ["JDoe_bot"], ["doe"]),
        (Person("", "ada@x.edu"), ["by ADA@x.edu"], ["ada", "x.edu"]),
        (Person("", "al4521@x.edu"), ["al4521"], ["al"]),
        (Person(), [], ["", "0", "bot"]),
    ],
)
def test_what_gives_a_person_away(person, telling, harmless):
    assert [text for text in telling + harmless if gives_away(text, [person])] == telling
