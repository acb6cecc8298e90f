"""This module puts a ladder's settings into lines for a terminal."""

import time
from dataclasses import asdict

from hearts_arena import wire
from hearts_arena.text import count
from hearts_arena.v1 import ladder_pb2
from hearts_server.cli.support import output
from hearts_server.core.wording import about, clock_in_words, moment_in, rules_in_words


def taken_by(ladder: ladder_pb2.Ladder) -> str:
    return " and ".join(["remote bots"] * ladder.takes_remote + ["uploads"] * ladder.takes_uploads)


def deadline_text(deadline: ladder_pb2.Deadline) -> str:
    left = deadline.at - time.time()
    return f"{moment_in(deadline.at, deadline.time_zone)}, " + (f"in {about(left)}" if left > 0 else "which has passed")


def ladder_lines(ladder: ladder_pb2.Ladder, in_full: bool) -> list[str]:
    rows = {
        "Ladder": ladder.name + (f", the finals of {ladder.finals_of}" if ladder.finals_of else ""),
        "About": " ".join(ladder.description.split()),
        "Contact": ladder.contact,
        "Open to": "the people on its roster alone" if ladder.members_only else "",
        "Rules": rules_in_words(asdict(wire.rules_from(ladder.rules))),
        "Clock": clock_in_words(ladder.clock.allowance_seconds, ladder.clock.bank_seconds),
        "Takes": taken_by(ladder),
        "Each owner": f"{count(ladder.bots_per_owner, 'bot')}, and "
        f"{count(ladder.versions_per_hour, 'new version')} an hour",
        "Deadline": deadline_text(ladder.deadline) if ladder.HasField("deadline") else "none",
        "Paused": ladder.running_finals and f"for its finals, {ladder.running_finals}",
        "Page" if not ladder.is_private else "Private page" if ladder.members_only else "Private link": ladder.link,
    }
    more = {
        "House bots": ", ".join(ladder.house_bots) or "none",
        "Full speed": f"for a version's first {count(ladder.full_speed_games, 'game')}",
        "Records": f"kept for the newest {count(ladder.records_kept, 'game')}, and results for good",
    }
    return output.titled_lines(rows | more if in_full else rows)
