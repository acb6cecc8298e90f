import json
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import replace
from random import Random

import pytest

from hearts_arena import Rules, read_records
from hearts_arena.errors import Remark
from hearts_arena.records import _SAMPLE_BYTES, MAX_LINE, RecordError, record_from_json, record_to_json
from hearts_arena.table.table import FaultKind
from tests.support.commands import hearts
from tests.support.tables import answer, due, new_table, played_out


@pytest.fixture(scope="module")
def record():
    table = new_table(Rules(target=30))
    for _ in range(3):
        table.fail(due(table), FaultKind.ERROR, 0)
    return played_out(table).record()


def test_decisions_are_the_views_that_the_seats_had():
    table, seen = new_table(Rules(players=5, jack_of_diamonds=True, target=30)), []
    while not table.over:
        view = due(table).view()
        seen.append((view, view.legal[-3:] if due(table).passing else view.legal[-1]))
        answer(table)
    assert list(record_from_json(record_to_json(table.record())).decisions()) == seen


@pytest.mark.parametrize(
    ("layout", "encoding"),
    [
        ("{0}\n{0}\n", "utf-8"),
        ("{0}\r\n{0}", "utf-8-sig"),
        ("{0}\r{0}\r", "utf-8"),
        ("\n  {0}  \n\n\n\ufeff{0}\n\n", "utf-8"),
        ("{0}\r\n{0}\r\n", "utf-16"),
        ("{0}\n{0}\n", "utf-16-le"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(record, tmp_path, layout, encoding):
    (tmp_path / "games").write_bytes(layout.format(record_to_json(record)).encode(encoding))
    assert list(read_records(tmp_path / "games")) == [record, record] == [pickle.loads(pickle.dumps(record))] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"format": 2}', "format 2.*upgrade"),
        ('{"format": 1}', "has no 'rules'"),
        ('{"format": 1, "id"', "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "no game record"),
        ('{"format": "1"}', 'no "format" number'),
        ("x" * (MAX_LINE + 5), "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named_and_earlier_games_are_not_lost(record, tmp_path, line, cause):
    (tmp_path / "games").write_text(f"{record_to_json(record)}\n{line}\n")
    games = read_records(tmp_path / "games")
    assert next(games) == record
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        next(games)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_character_across_the_end_of_the_sample_is_read(record, tmp_path, encoding):
    line = record_to_json(record).replace("bot0", "😀") + "\n"
    width = 1 if encoding == "utf-8" else 2
    (tmp_path / "games").write_text(" " * (_SAMPLE_BYTES // width - line.index("😀") - 1) + line * 2, encoding=encoding)
    assert [game.seats[0].bot for game in read_records(tmp_path / "games")] == ["😀"] * 2


def test_an_edited_name_is_read_in_windows_1252_and_far_into_a_utf_8_file(record, tmp_path):
    path, line = tmp_path / "games", record_to_json(record) + "\n"
    path.write_text(line.replace("bot0", "Søren"), encoding="cp1252")
    with pytest.warns(Remark, match="games was read as Windows-1252"):
        assert next(read_records(path)).seats[0].bot == "Søren"
    path.write_text(line * 100 + line.replace("bot0", "Søren"), encoding="utf-8")
    assert list(read_records(path))[-1].seats[0].bot == "Søren"


def test_a_file_that_is_no_text_is_refused(tmp_path):
    (tmp_path / "games").write_bytes(Random(0).randbytes(1000))
    with pytest.raises(RecordError, match="not UTF-8 text"):
        next(read_records(tmp_path / "games"))


def test_an_uploaded_bot_needs_no_chardet_even_to_read_records(record, tmp_path):
    (tmp_path / "games").write_text(record_to_json(record))
    code = "import sys; sys.modules['chardet'] = None; import hearts_arena.client.hosted; "
    subprocess.run([sys.executable, "-c", code + "next(hearts_arena.read_records('games'))"], check=True)


def test_a_missing_switch_has_its_default(record):
    data = json.loads(record_to_json(record))
    data["rules"] = {"players": 4, "target": 30, "queen_waits": True}
    assert record_from_json(json.dumps(data)) == replace(record, rules=Rules(target=30, queen_waits=True))
    del data["rules"]["target"]
    with pytest.raises(RecordError, match="has no 'target'"):
        record_from_json(json.dumps(data))


def test_any_damage_gives_a_record_or_a_record_error(record):
    rng, refused = Random(0), 0
    for _ in range(1000):
        data = node = json.loads(record_to_json(record))
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not node[key] or not isinstance(node[key], dict | list) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = rng.choice([None, -1, 10**400, 1.5, "", "ZZ", [], [[]], {}, True])
        try:
            record_from_json(json.dumps(data))
        except RecordError:
            refused += 1
    assert refused > 700


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_pipe_gives_all_its_games(record, tmp_path, encoding):
    os.mkfifo(pipe := tmp_path / "pipe")
    text = f"{record_to_json(record)}\n" * 40
    threading.Thread(target=pipe.write_text, args=[text, encoding], daemon=True).start()
    assert list(read_records(pipe)) == [record] * 40


def test_the_commands_read_a_pipe(record):
    assert "Verified 3 games" in hearts("verify", "/dev/stdin", input=f"{record_to_json(record)}\n" * 3).stdout


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_named_as_such(record, tmp_path, indent):
    (tmp_path / "games").write_text(json.dumps([json.loads(record_to_json(record))] * 300, indent=indent))
    with pytest.raises(RecordError, match="line 1: it starts a JSON array"):
        next(read_records(tmp_path / "games"))
