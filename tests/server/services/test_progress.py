"""These tests cover what the staff learn of each person's progress, and of work that came after the finals."""

import pytest

from hearts_arena.v1 import course_pb2 as pb
from hearts_server.system.starters import Language, starter_files
from tests.support.courses import course, progress
from tests.support.organiser import ended_finals, organise
from tests.support.uploads import TAKES_PARAMS, Author, bot_code, needs_sandbox, refused, zip_of
from tests.support.waiting import PATIENCE, eventually

NAMES = ["Idle", "Broken", "Faulty", "Author", "Copier", "Starter", "Windows"]
FAULTY = "return 1 / 0 if next(plays) > 30 else view.legal[0]"  # It gets through its trial.


def status_of(row):
    return pb.ProgressStatus.Name(row.status).removeprefix("PROGRESS_STATUS_")


@needs_sandbox
@pytest.mark.slow
async def test_each_person_is_where_they_are(start_node):
    async with start_node() as node:
        tokens = await course(node, people=[(name, str(500 + n)) for n, name in enumerate(NAMES)])
        _, broken, faulty, author, copier, starter, windows = (
            Author(node.grpc, t, ladder="cs1") for t in tokens.values()
        )
        code, first = bot_code(members=TAKES_PARAMS), starter_files(Language.PYTHON)["bot.py"]
        assert (await broken.submit(top="import no_such_library")).refusal
        await faulty.enter(top="import itertools; plays = itertools.count()", play=FAULTY)
        await author.send(zip_of({"bot.py": code}))
        await copier.send(zip_of({"mine.py": code.replace("\n", "\r\n")}), "mine", script="mine.py", params={"a": "1"})
        await starter.send(zip_of({"bot.py": first}))
        await windows.send(zip_of({"bot.py": first.replace(b"\n", b"\r\n")}))
        await refused(author.send(b"no archive"), "INVALID_ARGUMENT")

        async def once_it_has_faulted():
            return (rows := await progress(node))["Faulty"].reason and rows

        rows = await eventually(once_it_has_faulted)
        assert [status_of(rows[name]) for name in NAMES] == ["NOT_STARTED", "REFUSED", "FAULTING", *["PLAYING"] * 4]
        assert "no_such_library" in rows["Broken"].reason and "ZeroDivisionError" in rows["Faulty"].reason
        assert "the last upload, of bot, was refused" in rows["Author"].reason
        assert {name: row.same_files_as for name, row in rows.items() if row.same_files_as} == {
            "Author": ["Copier (504)"],
            "Copier": ["Author (503)"],
        }
        assert [name for name, row in rows.items() if row.is_starter] == ["Starter", "Windows"]
        await broken.enter()
        await author.retire()
        rows = await progress(node)
        assert (status_of(rows["Broken"]), rows["Broken"].reason, rows["Copier"].same_files_as) == ("PLAYING", "", [])


async def test_grades_say_whose_work_came_after_the_finals(start_node, bots):
    async def notes_after_finals():
        await organise(node, "Contest.StartFinals", ladder="cs1", games=4)
        await ended_finals(node, "cs1", PATIENCE)
        return await notes()

    async def notes():
        return [each.note for each in (await organise(node, "Contest.ListGrades", ladder="cs1")).grades]

    async with start_node() as node:
        ada, bo, cy = (await course(node)).values()
        for token in (ada, bo):
            await bots.connect(node.grpc, token=token, ladder="cs1")
        assert await notes_after_finals() == ["", "", ""]
        for token in (bo, cy):
            await bots.connect(node.grpc, token=token, ladder="cs1", version="2")
        unchanged, *late = await notes()
        assert not unchanged and all("came after the finals" in each and "start --ladder cs1" in each for each in late)
        assert await notes_after_finals() == ["", "", ""]
