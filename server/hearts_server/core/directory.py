"""This module holds the owners, bots and versions of one ladder, and decides under which names the public sees them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from hearts_arena.records import SeatRecord
from hearts_server.core.model import HOUSE_OWNER, Bot, Owner, Person, Roster, Version
from hearts_server.core.names import gives_away, is_digest


@dataclass(frozen=True)
class Directory:
    """A directory holds one ladder's values by id, with the names that they were given. `revision` counts its changes.

    `owners` also has the members of teams and the `senders`, and `people` has what rosters say of them. Whatever is
    public must take its names from `owner_name`, `bot_name` and `label`.
    """

    revision: int = 0
    owners: dict[str, Owner] = field(default_factory=dict)
    bots: dict[str, Bot] = field(default_factory=dict)
    versions: dict[str, Version] = field(default_factory=dict)
    roster: Roster = field(default_factory=Roster)
    people: Mapping[str, Person] = field(default_factory=dict)
    senders: Mapping[str, str] = field(default_factory=dict)
    members_only: bool = False

    def is_banned(self, owner_id: str) -> bool:
        """A team is banned once all its members are."""
        return all(self.owners[each].banned for each in self.roster.members_of(owner_id))

    def is_barred(self, bot: Bot) -> bool:
        return bot.disqualified or self.is_banned(bot.owner)

    def is_outsider(self, owner_id: str) -> bool:
        is_welcome = owner_id == HOUSE_OWNER or self.owners[owner_id].is_team or owner_id in self.roster.enrolled
        return self.members_only and not is_welcome

    @cached_property
    def listed(self) -> list[Bot]:
        """These are the bots that play, and that the standings show."""
        return [
            bot for bot in self.bots.values() if not (bot.retired or self.is_barred(bot) or self.is_outsider(bot.owner))
        ]

    @cached_property
    def house(self) -> dict[str, Version]:
        """These are the house bots' versions, by the bots' names."""
        return {bot.name: self.versions[bot.active] for bot in self.listed if bot.owner == HOUSE_OWNER}

    @cached_property
    def excluded(self) -> frozenset[str]:
        """These are the versions whose games count for nobody."""
        return frozenset(each.id for bot in self.bots.values() if self.is_barred(bot) for each in self.versions_of(bot))

    def bots_of(self, owner_id: str) -> list[Bot]:
        return self._by_owner.get(owner_id, [])

    def versions_of(self, bot: Bot) -> list[Version]:
        """This method returns a bot's versions in the order of their numbers."""
        return self._by_bot.get(bot.id, [])

    def sender_of(self, version: Version) -> str:
        """This method returns the id of who entered a version, or `ORGANISER`.

        The first release noted nobody. Such a version is of its bot's owner, or of whoever brought the bot to a team.
        """
        return self.senders.get(version.id) or self.senders.get(version.bot) or self.bots[version.bot].owner

    def owner_name(self, owner_id: str) -> str:
        owner = replace(self.owners[owner_id], banned=self.is_banned(owner_id))
        return shown_owner(owner, self._people(self.roster.members_of(owner_id)))

    def bot_name(self, bot: Bot) -> str:
        return self.seat_of(bot.active).bot

    def label(self, version: Version) -> str:
        return self.seat_of(version.id).version

    def seat_of(self, version_id: str) -> SeatRecord:
        """This method returns all of a version's public names."""
        if version_id not in self._seats:
            bot = self.bots[self.versions[version_id].bot]
            versions, owner = self.versions_of(bot), self.owner_name(bot.owner)
            people = self._people({*self.roster.members_of(bot.owner), *map(self.sender_of, versions)})
            is_hidden = self.is_banned(bot.owner) or self.owners[bot.owner].erased
            self._seats.update((each.id, shown_seat(owner, bot, each, people, is_hidden)) for each in versions)
        return self._seats[version_id]

    def _people(self, ids: Iterable[str]) -> list[Person]:
        return [self.people[each] for each in ids if each in self.people]

    @cached_property
    def _seats(self) -> dict[str, SeatRecord]:
        return {}

    @cached_property
    def _by_owner(self) -> dict[str, list[Bot]]:
        found: dict[str, list[Bot]] = {}
        for bot in self.bots.values():
            found.setdefault(bot.owner, []).append(bot)
        return found

    @cached_property
    def _by_bot(self) -> dict[str, list[Version]]:
        found: dict[str, list[Version]] = {}
        for version in sorted(self.versions.values(), key=lambda version: version.number):
            found.setdefault(version.bot, []).append(version)
        return found


def neutral_bot_name(bot: Bot) -> str:
    return f"bot-{bot.id[:6]}"


def neutral_label(version: Version) -> str:
    return version.label if is_digest(version.label) else f"version-{version.number}"


def shown_owner(owner: Owner, people: list[Person]) -> str:
    """This function hides an alias or a team's name that gives away one of these people. A roster's name never does."""
    is_chosen = owner.is_team or bool(owner.alias)
    return owner.neutral_name if is_chosen and gives_away(owner.public_name, people) else owner.public_name


def shown_seat(owner: str, bot: Bot, version: Version, people: list[Person], is_hidden: bool = False) -> SeatRecord:
    """This function hides a bot's name or its label if that gives away one of these people, or if it `is_hidden`."""
    name = neutral_bot_name(bot) if is_hidden or gives_away(bot.name, people) else bot.name
    hides_label = is_hidden or (not is_digest(version.label) and gives_away(version.label, people))
    return SeatRecord(name, neutral_label(version) if hides_label else version.label, owner, version.id)
