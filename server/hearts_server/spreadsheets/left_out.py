"""This module tells the rows of a class list that are no student's: totals, notes, test accounts, staff and leavers."""

import re

from hearts_arena.text import folded
from hearts_server.spreadsheets.columns import Columns, plain
from hearts_server.spreadsheets.sheets import Row

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|count|average|mean|points possible|summe|gesamt|anzahl|somme|suma|totale|totaal)"
    r"( (students|people|rows))?[ :=]*[\d.,]*"
)
_NOTE = re.compile(r"^[#*]|: |\d\d[-/.]\d\d|^\d+ [a-z]+|^page \d|^end of ")
# Canvas, Brightspace and Blackboard each add an account through which a teacher sees the course as a student does.
_TEST_NAME = re.compile(r"student, test|.*_previewuser\b.*|(zz|d2l\.)demo\b.*|.*\bzzstudent\b.*")
_TEST_LOGIN = re.compile(r".*_previewuser|#?(d2l\.|zz\.?)?demo\.?student[._\d]*")
_CANVAS_TEST_LOGIN = re.compile("[0-9a-f]{40}")
_GONE = re.compile(
    r"\b(withdr[ae]w\w*|drop(ped|out)?|inactive|suspended|concluded|deleted|removed|cancell?ed|rejected|disabled|left"
    r"|(un|dis|de|not )(enroll?ed|registered|available)|not (active|current)|wait(ing)? ?list(ed)?|waiting"
    r"|abgemeldet|exmatrikuliert|warteliste|baja|abandon)\b|^(w|wd|no|false)$"
)
_STAFF = re.compile(
    r"\b((editing)?teacher|instructor|professor|lecturer|ta|assistant|tutor|grader|observer|designer|builder|manager"
    r"|staff|faculty|admin(istrator)?|dozent(in)?|lehrer(in)?|trainer(in)?|enseignant|profesor)(enrollment)?\b"
)
_STUDENT = re.compile(r"\b(student|learner)")


def is_note(row: Row, name: str, columns: Columns) -> bool:
    """This function tells whether a row is a total, or a note such as the date of an export."""
    first, *others = (folded(text[:200]) for text in row.cells if text)
    if _SUMMARY.fullmatch(first):
        return not any(map(str.isalpha, folded(name).replace(first, "")))
    is_bare_id = not columns.names and " " not in first and bool(row.at(columns.student_id))
    return first.startswith("# ") or bool(not others and not is_bare_id and _NOTE.search(first))


def is_test_account(row: Row, name: str, student_id: str, columns: Columns) -> bool:
    """A teacher may list a Test Student of their own, and then gives it an id or an address."""
    logins, name = [folded(row.at(at)[:200]) for at in columns.logins], folded(name[:200])
    if _TEST_NAME.fullmatch(name) or any(map(_TEST_LOGIN.fullmatch, logins)):
        return True
    if any(_CANVAS_TEST_LOGIN.fullmatch(login) for login in logins if login != folded(student_id)):
        return True
    return plain(name) == "teststudent" and not (student_id.isdigit() or row.at(columns.email))


def status_against(row: Row, columns: Columns) -> str:
    """This function returns the row's status or role, if that says that the person does not take the course."""
    for status in map(row.at, columns.statuses):
        words = folded(status[:200]).replace("_", " ")
        if _GONE.search(words) or (_STAFF.search(words) and not _STUDENT.search(words)):
            return status
    return ""
