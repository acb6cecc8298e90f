"""This module translates the parts of messages that services share: pages, ladders, accounts and bots' names."""

from typing import Protocol
from urllib.parse import urlencode

from hearts_arena import wire
from hearts_arena.errors import UserError
from hearts_arena.v1 import bots_pb2, contest_pb2, ladder_pb2, referee_pb2
from hearts_server.core.model import DEFAULT_LADDER, Account, VersionKind
from hearts_server.services.bots import BotName
from hearts_server.services.reports import LadderReport

DEFAULT_PAGE = 100
MAX_PAGE = 1000


class Paged(Protocol):
    page_size: int
    page_token: str


def page_start(page_token: str) -> int:
    if page_token and not (page_token.isascii() and page_token.isdigit() and len(page_token) < 19):
        raise UserError("that page token did not come from this server: start again with an empty one")
    return int(page_token or 0)


def page_of(request: Paged) -> slice:
    """This function returns the part of a list that a request asks for."""
    start = page_start(request.page_token)
    return slice(start, start + min(request.page_size or DEFAULT_PAGE, MAX_PAGE))


def next_page_token(part: slice, total: int) -> str:
    return str(part.stop) if part.stop < total else ""


def bot_name_from(message: bots_pb2.BotName) -> BotName:
    return BotName(message.ladder, message.owner, message.bot)


def account_message(account: Account) -> contest_pb2.Account:
    owner, person = account.owner, account.person
    return contest_pb2.Account(
        owner_id=owner.id,
        owner=owner.name,
        alias=owner.alias,
        student_id=person.student_id,
        email=person.email,
        banned=owner.banned,
    )


def kind_message(kind: VersionKind) -> "bots_pb2.VersionKind.ValueType":
    return bots_pb2.VERSION_KIND_UPLOADED if kind is VersionKind.UPLOADED else bots_pb2.VERSION_KIND_REMOTE


def ladder_message(report: LadderReport, site: str) -> ladder_pb2.Ladder:
    """This function gives an owner their own deadline, with any extension. `site` is the address of the pages."""
    ladder, parent, members = report.settings, report.parent, report.membership.members if report.membership else ()
    clock, deadline = ladder.terms.clock, ladder.deadline
    query = {
        "ladder": "" if ladder.name == DEFAULT_LADDER else ladder.name,
        "key": "" if parent.members_only else parent.link_key,
    }
    return ladder_pb2.Ladder(
        name=ladder.name,
        rules=wire.rules_message(ladder.terms.rules),
        clock=referee_pb2.Clock(allowance_seconds=clock.allowance, bank_seconds=clock.bank) if clock else None,
        house_bots=ladder.house,
        takes_remote=ladder.takes_remote,
        takes_uploads=ladder.takes_uploads,
        bots_per_owner=ladder.bots_per_owner,
        versions_per_hour=ladder.versions_per_hour,
        full_speed_games=ladder.full_speed_games,
        records_kept=ladder.records_kept,
        is_private=bool(parent.link_key),
        link=f"{site}/?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?"),
        deadline=ladder_pb2.Deadline(at=deadline.of(members), time_zone=deadline.zone) if deadline else None,
        finals_of=ladder.finals.of if ladder.finals else "",
        running_finals=ladder.running_finals,
        games=report.games,
        members_only=parent.members_only,
        description=parent.description,
        contact=parent.contact,
    )
