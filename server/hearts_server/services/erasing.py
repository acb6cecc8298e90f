"""This module takes a person off a ladder's roster, and wipes what a server holds of one who is being erased.

Every step reads what is there and changes only what is left to change, so the whole is safe to begin again.
"""

from dataclasses import replace
from functools import partial

from hearts_server.core.directory import Directory, neutral_bot_name, neutral_label
from hearts_server.core.model import Account, Bot, Ladder, Owner
from hearts_server.core.names import gives_away, mentions
from hearts_server.ladder.settings import with_extension
from hearts_server.services.reports import with_public_names
from hearts_server.services.teams import regroup
from hearts_server.store.accounts import OwnerChange, RosterChange
from hearts_server.store.removals import Anonymising
from hearts_server.store.store import Store


async def leave(store: Store, ladder: Ladder, person: Owner) -> None:
    """This function takes a person off a roster and out of their team, and withdraws the bots that are then theirs."""
    while True:
        stamp, roster = await store.accounts.stamp(), await store.rosters.roster(ladder.id)
        accounts = await store.accounts.accounts({person.id, *roster.teams.values()})
        if stamp == await store.accounts.stamp():
            teams = regroup(roster, {each: account.owner for each, account in accounts.items()}, {person.id: ""})
            if await store.accounts.save(
                stamp, [], RosterChange(ladder.id, (), [person.id], teams.moves, teams.handovers)
            ):
                return await _end_extension(store, ladder, person)


async def erase(store: Store, person_id: str) -> None:
    """This function keeps the person's name and ids until its last step, since it needs them to find their traces."""
    account = await store.accounts.account(person_id)
    places, ladders = {place.ladder_id for place in await store.rosters.places_of(person_id)}, await store.ladders.all()
    for parent in ladders:
        if parent.id not in places:
            await _end_extension(store, parent, account.owner)
            continue
        family = [each for each in ladders if each.parent_name == parent.name]
        team = (await store.rosters.membership(parent.id, account.owner)).owner
        if team.is_team and _tells_of(team.name, account):
            await _save(store, team.id, forgets_person=False)
        for ladder in family:  # Which team's bots to look at is known only until the person leaves it.
            await _anonymise(store, ladder, account)
        await leave(store, parent, account.owner)
        for ladder in family:
            await _anonymise(store, ladder, account)
            await _rewrite_records(store, ladder, person_id)
    await _save(store, person_id, forgets_person=True)


async def _end_extension(store: Store, ladder: Ladder, person: Owner) -> None:
    if ladder.deadline and person.id in ladder.deadline.extensions:
        await store.ladders.update(
            ladder.name, lambda now: with_extension(now, person.id, None) if now.deadline else now
        )


async def _save(store: Store, owner_id: str, *, forgets_person: bool) -> None:
    """This function gives an owner its neutral name for good."""
    while True:
        stamp, found = await store.accounts.stamp(), await store.accounts.accounts([owner_id])
        changes = [
            OwnerChange(
                each.owner, replace(each.owner, name=each.owner.neutral_name, alias=""), None, "", forgets_person
            )
            for each in found.values()
        ]
        if await store.accounts.save(stamp, changes):
            return


def _tells_of(text: str, account: Account) -> bool:
    owner = account.owner
    is_named = owner.name != owner.neutral_name and mentions(text, owner.name)
    return is_named or mentions(text, owner.alias) or gives_away(text, [account.person])


def _has_worked_on(directory: Directory, bot: Bot, person_id: str) -> bool:
    return bot.owner == person_id or person_id in map(directory.sender_of, directory.versions_of(bot))


async def _anonymise(store: Store, ladder: Ladder, account: Account) -> None:
    """A person's own bots lose every name. A team's lose only those that tell of the person."""
    directory, person_id = await store.ladders.directory(ladder), account.owner.id
    owner_id, names, labels, details = directory.roster.owner_for(person_id), {}, {}, []
    for bot in directory.bots.values():
        if bot.owner == owner_id or _has_worked_on(directory, bot, person_id):
            is_own = bot.owner == person_id
            if is_own or _tells_of(bot.name, account):
                names[bot.id] = neutral_bot_name(bot)
            for version in directory.versions_of(bot):
                if is_own or _tells_of(version.label, account):
                    labels[version.id] = neutral_label(version)
                if is_own or directory.sender_of(version) == person_id:
                    details.append(version.id)
    await store.removals.anonymise(ladder.id, Anonymising(names, labels, details, [person_id, owner_id]))


async def _rewrite_records(store: Store, ladder: Ladder, person_id: str) -> None:
    directory = await store.ladders.directory(ladder)
    for bot in directory.bots.values():
        owner = directory.owners[bot.owner]
        is_renamed = owner.is_team and (bot.name == neutral_bot_name(bot) or owner.name == owner.neutral_name)
        if is_renamed or _has_worked_on(directory, bot, person_id):
            await store.history.rewrite_records(ladder.id, bot.id, partial(with_public_names, directory=directory))
