"""These tests read class lists as people really save them."""

import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook

from hearts_arena.errors import UserError
from hearts_server.spreadsheets.class_list import Reading, read_class_list
from hearts_server.spreadsheets.columns import Titles

PEOPLE = [("José Núñez", "007", "jn@x.edu"), ("Zoë O'Brien", "12", "zo@x.edu")]
CLEAN = "Name,Student ID,Email\nJosé Núñez,007,jn@x.edu\nZoë O'Brien,12,zo@x.edu\n"
CYRILLIC = "\n".join(["Name,ID", "Мария,1"]).encode("cp1251")


def class_list(content=None, titles=(), **reading):
    data = Path("list").read_bytes() if content is None else content.encode() if isinstance(content, str) else content
    return read_class_list("list", data, Reading(titles=Titles(*titles), **reading))


def read(*arguments, **reading):
    return [person[1:4] for person in class_list(*arguments, **reading).people]


def remarks(*arguments, **reading):
    return "\n".join(class_list(*arguments, **reading).remarks)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        CLEAN + "\x1a",
        CLEAN + "\0" * 200,
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\r\r\n", ",,\n,,,,\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        f"```\n{CLEAN}```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Names for CS101, spring\nExported:,2027-01-01\n\n" + CLEAN + "Total,2\n2 students\nSource: the registry\n",
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace("Name,Student ID,Email", "FULL_NAME ,student-no.,E-Mail Address (required)"),
        CLEAN.replace("\nZoë", "\nName,Student ID,Email\n\u200fZoë\u00a0"),
        CLEAN.replace("007", '="007"').replace("12,zo@x.edu", "12.0,Zoë <zo@x.edu>"),
        "Nachname;Vorname;Matrikelnummer;E-Mail\nNúñez;José;007;jn@x.edu\nO'Brien;Zoë;12;zo@x.edu",
        "Nachname;Vorname;Matrikelnummer;E-Mail\nNúñez;José;007;jn@x.edu\nO'Brien;Zoë;12;zo@x.edu\nSumme;2;;",
        CLEAN + '"Student, Test",,\n',
        "Nom;Prénom;Numéro étudiant;Courriel\nNúñez;José;007;jn@x.edu\nO'Brien;Zoë;12;zo@x.edu",
        "First name,Surname,ID number,Username,Email address\nJosé,Núñez,,007,jn@x.edu\nZoë,O'Brien,,12,zo@x.edu",
        "Student,ID,SIS User ID,Email,Quiz\n  Points Possible,,,,10\n"
        "José Núñez,1,007,jn@x.edu\nZoë O'Brien,2,12,zo@x.edu",
        "OrgDefinedId,Username,Last Name,First Name,Email,End-of-Line Indicator\n"
        "#007,#jn,Núñez,José,jn@x.edu,#\n#12,#zo,_,Zoë O'Brien,zo@x.edu,#",
        *(CLEAN.replace("José Núñez", name) for name in ("José Núñez .", '"-, José Núñez"', '"José Núñez, _"')),
        "Student,ID,SIS User ID,SIS Login ID\nJosé Núñez,1,007,jn@x.edu\nZoë O'Brien,2,12,zo@x.edu",
        *(CLEAN.partition("\n")[2].replace(",", separator) for separator in ",;\t"),
        "CS 101\n\n007;José;Núñez;jn@x.edu\n12;Zoë;O'Brien;zo@x.edu\n",
    ],
    ids=lambda content: ascii(content)[:30],
)
def test_it_reads_as_the_clean_one(content):
    assert read(content) == PEOPLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("Name,ID\n", "no people"),
        ("Ada,1,90\nBo,2,85\n", "no column of names"),
        ("Ada Lovelace\nBo Diddley\n", "no column of names"),
        ("姓,名,番号\n山田,太郎,5\n田中,花子,6\n", "no column of names"),
        ("Name,ID,Status\nAda,1,Dropped\n", "no people .* is marked 'Dropped'"),
        ("Name,ID,Name\nAda,1,Tutor Tom\n", r"columns 1 \('Name'\) and 3"),
        ("ID,Name\n1,Lovelace, Ada\n", "row 2 has more cells"),
        ('Name,ID,Notes\nAda,1,"keen\nBo,2,\n', "row 2 or a later one has a stray quotation mark"),
        ("Name,ID\nAda,1.23457E+11\n", "rounded the id"),
        ("Name,ID\n?? ??,1\n", "lost in saving"),
        ("Name,ID\n#REF!,1\n", "mend its formula"),
        (CYRILLIC, "--encoding"),
        ("Name,ID\nŁukasz Wałęsa,1".encode("cp1250"), "--encoding"),
        ("Name,ID\nZoë,1\n".encode() + "Zoë,2".encode("cp1252"), "--encoding"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old .xls"),
        (b"PK\3\4 and no more", "damaged"),
        ("Name,ID\n" + "Ada,1\n" * 12_000, "limit of 10,000"),
        ("x" * (17 << 20), "limit of 16 MiB"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_an_ambiguous_one_names_its_cause(content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


def test_windows_1252_is_read_with_a_remark():
    assert read(CLEAN.encode("cp1252")) == PEOPLE
    assert "as Windows-1252. If 'José' is wrong, load it again with --encoding" in remarks(CLEAN.encode("cp1252"))


@pytest.mark.parametrize(
    "row",
    [
        f'"Student, Test",99,,{"5e" * 20}',
        f'"de prueba, Estudiante",99,,{"5e" * 20}',
        '"Student, Test",99,,',
        "Test Student,,,",
        "ZZDemo ZZStudent,99,,demo.student.61",
        "Pat Kim_PreviewUser,99,,pkim_previewuser",
    ],
)
def test_the_test_account_of_a_course_system_is_named_and_left_out(row):
    content = f"Student,ID,Section,SIS Login ID\nKai Roth,31,A,kroth\n{row}\n"
    assert read(content) == [("Kai Roth", "31", "")]
    assert "row 3 is a test account" in remarks(content)


def test_a_guest_with_no_student_id_is_known_by_their_login():
    content = "Student,ID,SIS User ID,SIS Login ID\nKai,1,500,kai\nLou,2,,lou@y.org\nMo,3,,mo7\nNed,4,,\n"
    assert read(content) == [("Kai", "500", ""), ("Lou", "", "lou@y.org"), ("Mo", "mo7", ""), ("Ned", "4", "")]


@pytest.mark.parametrize(
    ("title", "stays", "goes"),
    [
        ("Status", ["Enrolled", "", "Auditing"], ["Withdrawn", "DROPPED", "Teacher", "Wait list", "Not enrolled"]),
        ("Registration Status", ["**Web Registered**"], ["Web Drop", "Course Withdrawal", "W"]),
        ("Roles", ["Student", "Student / Teacher"], ["Non-editing teacher", "TA", "TaEnrollment", "Observer"]),
        ("enrollment_state", ["active", "invited"], ["inactive", "deleted"]),
        ("Availability", ["Yes"], ["No"]),
    ],
)
def test_staff_and_those_who_have_left_are_named_and_left_out(title, stays, goes):
    content = f"Name,ID,{title}\n" + "".join(f"P{n},{n},{status}\n" for n, status in enumerate(stays + goes))
    assert [name for name, *_ in read(content)] == [f"P{n}" for n in range(len(stays))]
    assert all(f"is marked {status!r}, and was left out: 'P" in remarks(content) for status in goes)
    assert len(read(content, ((), None, None, None, ""))) == len(stays + goes)


@pytest.mark.parametrize("title", ["Team", "team_name", "Group", "Gruppe"])
def test_teams_are_read_only_when_asked_for(title):
    content = f"Name,ID,{title}\nKai,1,Owls\nLou,2,owls\nMo,3,-\n"
    assert [person.team for person in class_list(content, with_teams=True).people] == ["Owls", "owls", ""]
    assert not any(person.team for person in class_list(content).people) and "--teams" in remarks(content)
    with pytest.raises(UserError, match="--team-column"):
        read(CLEAN, with_teams=True)


@pytest.mark.parametrize(
    ("content", "people", "remark"),
    [
        (
            "identifier,github_username,github_id,name\n41,kr,900,Kai Roth\n42,ls,901,\n43,,,\n",
            [("Kai Roth", "41", ""), ("", "42", ""), ("", "43", "")],
            "no name in rows 3, 4",
        ),
        ("E-mail\na@x.edu\nb@x.edu\n", [("", "", "a@x.edu"), ("", "", "b@x.edu")], "no name in any row"),
        ("Write to\na@x.edu\nb@x.edu\n", [("", "", "a@x.edu"), ("", "", "b@x.edu")], "row 1 is no person"),
        ("OrgDefinedId\n#041\n20-27\n", [("", "041", ""), ("", "20-27", "")], "neutral label"),
        ("Name,ID\n41,41\nb@x.edu,42\n", [("", "41", ""), ("", "42", "b@x.edu")], "neutral label"),
        ("Name\nRoth, Kai\nLou\n2 students\n", [("Roth, Kai", "", ""), ("Lou", "", "")], "matched by name"),
        ("First;Last\nKai;Roth\n", [("Kai Roth", "", "")], "matched by name"),
        ("Name,Contact\nKai,k@x.edu\n", [("Kai", "", "k@x.edu")], ""),
        ("Kai Roth,k@x.edu,Owls\n", [("Kai Roth", "", "k@x.edu")], "no titles"),
    ],
)
def test_a_list_may_lack_names_or_keys_or_titles(content, people, remark):
    assert read(content) == people
    assert remark in remarks(content)


@pytest.mark.filterwarnings("error")
def test_flags_settle_what_is_ambiguous():
    assert read(CYRILLIC, encoding="cp1251") == [("Мария", "1", "")]
    assert read("姓,名,番号\n山田,太郎,5\n", (["姓", "名"], "番号")) == [("山田 太郎", "5", "")]


def test_a_workbook_with_numbers_a_title_and_other_sheets():
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Spring")
    for row in (["CS101"], [], ["Name", "Student ID", "Email"], ["José Núñez", 7, "jn@x.edu"], PEOPLE[1]):
        sheet.append(row)
    sheet["B4"].number_format, sheet["B5"] = "000", 12.0
    book.save("list")
    assert read() == PEOPLE
    book.copy_worksheet(sheet).title = "Autumn"
    book.save("list")
    with pytest.raises(UserError, match="'Spring' and 'Autumn' each hold"):
        read()
    assert read(sheet="autumn") == PEOPLE
    with zipfile.ZipFile("list", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("filler", bytes(65 << 20))
    with pytest.raises(UserError, match="unpacked, it is larger"):
        read()
