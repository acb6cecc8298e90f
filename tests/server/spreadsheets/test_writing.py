"""These tests cover the tables that are written for spreadsheets."""

import csv
import io

import pytest
from openpyxl import load_workbook

from hearts_server.spreadsheets.writing import as_csv, as_xlsx


@pytest.mark.parametrize("name", ["=1+1", " +1", "-1", "@A1", "\N{FULLWIDTH EQUALS SIGN}1", "a;=1+1", 'a,"=1'])
def test_a_name_is_never_a_formula_whichever_separator_is_expected(name):
    rows = [{"id": "007", "name": name, "elo": -3}]
    for written, expected in (",,", ",;", ";,", ";;"):
        (_, cells) = csv.reader(
            io.StringIO(as_csv(list(rows[0]), rows, written).decode("utf-8-sig")), delimiter=expected
        )
        assert all(cell == "-3" or cell.lstrip('" ')[0] not in "=+-@\N{FULLWIDTH EQUALS SIGN}" for cell in cells)
    cells = load_workbook(io.BytesIO(as_xlsx(list(rows[0]), rows))).active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("007", "s"), (name, "s"), (-3, "n")]
