"""This module names every Redis key that the server uses. Keys are built from ids alone, never from users' text.

The comment beside each key gives its Redis type and what it holds. "JSON" is a value as `codec.py` writes it.
The scripts that walk through many keys spell those names too.
"""

import re
from functools import lru_cache

from hearts_arena.errors import UserError


class Keys:
    """These are the keys of the whole server. They share one hash tag, so that a script may touch any of them."""

    def __init__(self, prefix: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_.:-]{1,64}", prefix):
            raise UserError(f"a key prefix is up to 64 letters, digits and _.:- characters, which {prefix!r} is not")
        self.prefix = at = f"{{{prefix}}}:"
        self.format = f"{at}format"  # string: the format version
        self.settings = f"{at}settings"  # hash: name -> value
        self.ladders = f"{at}ladders"  # hash: folded name -> JSON
        self.owners = f"{at}owners"  # hash: id -> JSON
        self.owner_names = f"{at}owner-names"  # hash: folded name or alias -> ids, with spaces between
        self.owners_stamp = f"{at}owners-stamp"  # string: the id of the last change to owners
        self.people = f"{at}people"  # hash: owner -> JSON of its student id and e-mail address
        self.tokens = f"{at}tokens"  # hash: SHA-256 of a token -> JSON
        self.owner_tokens = f"{at}owner-tokens"  # hash: owner, or "ladder:assistant" -> SHA-256 of its token
        self.revoked = f"{at}revoked"  # set: SHA-256 of each token that has been revoked or replaced
        self.nodes = f"{at}nodes"  # hash: node -> when its notice runs out, and JSON of its status
        self.presence = f"{at}presence"  # hash: node -> the same, of the versions that are connected to it
        self.synced = f"{at}synced"  # string: written only so that a replica has something to confirm
        self.leases = f"{at}leases"  # sorted set: node, by the millisecond at which its lease ends
        self.tolerant_leases = f"{at}tolerant-leases"  # sorted set: the same, of nodes that keep unknown fields
        self.claims = f"{at}claims"  # hash: running game -> JSON of its node, holders and slot
        self.holders = f"{at}holders"  # hash: "ladder:owner" -> running games
        self.games = f"{at}games"  # hash: rated game -> "ladder:number"
        self.archive_users = f"{at}archive-users"  # hash: SHA-256 of an archive -> how many versions have it
        self.removed = f"{at}removed"  # set: the ids of deleted ladders and erased people, which no late write revives
        self.removals = f"{at}removals"  # hash: "ladder:id" or "owner:id" -> 0, or the second of its last sweep
        self.actions = f"{at}actions"  # sorted set: JSON of what the staff did, by its microsecond

    def ladder(self, ladder_id: str) -> "LadderKeys":
        return _ladder_keys(f"{self.prefix}ladder:{ladder_id}:")

    def record(self, game_id: str) -> str:
        return f"{self.prefix}record:{game_id}"  # string: the record's JSON, compressed with zlib

    def voided(self, game_id: str) -> str:
        return f"{self.prefix}voided:{game_id}"  # string that expires: why, or 1. No late claim revives the game.

    def sessions(self, token_digest: str) -> str:
        # sorted set that expires: SHA-256 of the secret of each browser's session with that token, by its last second
        return f"{self.prefix}sessions:{token_digest}"

    def archive(self, digest: str) -> str:
        return f"{self.prefix}archive:{digest}"  # hash: chunk number -> bytes of the upload with that SHA-256

    def staged(self, staging_id: str) -> str:
        return f"{self.prefix}staged:{staging_id}"  # hash that expires: an archive that is no version's yet

    def log(self, bot_id: str, kind: str) -> str:
        return f"{self.prefix}log:{bot_id}:{kind}"  # sorted set that expires: JSON entries, by their microsecond

    def closed_log(self, bot_id: str) -> str:
        return f"{self.prefix}closed-log:{bot_id}"  # string that expires: its log was deleted, and takes no late entry


class LadderKeys:
    """These are the keys of one ladder."""

    def __init__(self, at: str) -> None:
        self.prefix = at
        self.revision = f"{at}revision"  # string: counts changes to the next three, to settings, and rebuilds
        self.bots = f"{at}bots"  # hash: id -> JSON
        self.versions = f"{at}versions"  # hash: id -> JSON
        self.labels = f"{at}labels"  # hash: "bot:kind:label" -> version
        self.params = f"{at}params"  # hash: version -> JSON of its parameters, which are private
        self.notes = f"{at}notes"  # hash: version -> its owner's note, which is private
        self.results = f"{at}results"  # stream: game number N has the id N-0
        self.running = f"{at}running"  # hash: version -> running Elo
        self.conduct = f"{at}conduct"  # hash: version -> JSON of its forfeits in a row and its benching
        self.checkpoint = f"{at}checkpoint"  # string: a tally of the log so far, which can always be made again
        self.rebuild = f"{at}rebuild"  # string: the id of the last rebuild
        self.dropped = f"{at}dropped"  # string: the number of the newest game whose record has been dropped
        self.milestones = f"{at}milestones"  # hash: version -> the level of the last point in its bot's history
        self.rules = f"{at}rules"  # string: JSON of the rules, once they have been changed
        self.enrolled = f"{at}enrolled"  # set: the owners of the rosters that were loaded for it
        self.enrolled_at = f"{at}enrolled-at"  # hash: one of those -> the millisecond at which it was added
        self.left = f"{at}left"  # set: the people who have been dropped
        self.teams = f"{at}teams"  # hash: person -> team
        self.assistants = f"{at}assistants"  # hash: folded name -> name
        self.senders = f"{at}senders"  # hash: version -> who entered it, and bot -> who brought it to a team
        self.fingerprints = f"{at}fingerprints"  # hash: uploaded version -> a digest of what its files hold
        self.refusals = f"{at}refusals"  # hash: owner -> JSON of its last upload, if that was refused
        self.schedule = f"{at}schedule"  # string: JSON of the schedule of finals
        self.played = f"{at}played"  # string: a bit for each slot of that schedule, set once its game is rated
        self.slots = f"{at}slots"  # hash: slot not yet played -> the last game that claimed it
        self.uploads = f"{at}uploads"  # hash: version -> JSON, while its archive is kept
        self.upload_leases = f"{at}stints"  # hash: version -> JSON of the node that runs it, and when its lease ends
        self.sorted_games = f"{at}sorted-games"  # hash: bot -> how many of its games are in its versions' lists
        self.starts = f"{at}starts"  # hash: version -> the seconds that it last took to start

    def games_of(self, bot_id: str) -> str:
        # string: the numbers of the bot's games in order, four bytes each, so that any page is read at once
        # A version has such a list too, under its own id, once someone has asked for it.
        return f"{self.prefix}games:{bot_id}"

    def losses_of(self, bot_id: str) -> str:
        return f"{self.prefix}losses:{bot_id}"  # string: the same, of the games that it did not win

    def history_of(self, bot_id: str) -> str:
        return f"{self.prefix}history:{bot_id}"  # list: JSON of the bot's fitted Elo from time to time, oldest first

    def bots_of(self, owner_id: str) -> str:
        return f"{self.prefix}owner:{owner_id}:bots"  # hash: folded name -> bot

    def members_of(self, team_id: str) -> str:
        return f"{self.prefix}owner:{team_id}:members"  # set: people

    def uploads_of(self, owner_id: str) -> str:
        return f"{self.prefix}owner:{owner_id}:uploads"  # list: the versions whose archives are kept, oldest first

    def recent_versions_of(self, owner_id: str) -> str:
        return f"{self.prefix}owner:{owner_id}:ration"  # sorted set that expires: versions, by their second

    def recent_uploads_of(self, owner_id: str) -> str:
        return f"{self.prefix}owner:{owner_id}:attempts"  # sorted set that expires: uploads, by their first second


_ladder_keys = lru_cache(maxsize=4096)(LadderKeys)
