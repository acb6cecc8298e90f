"""This module checks what must hold after any run of faults."""

import signal
from collections import Counter
from contextlib import suppress

from tests.support.commands import hearts_json, is_alive
from tests.support.waiting import until

RESUME_SECONDS = 15


def audit(site, resume_times):
    """This function has every bot leave, and returns the run's figures and a list of what is wrong."""
    site.uploader.stop()
    site.note_processes()
    bots = site.bots + site.victims
    for bot in bots:
        bot.running.signal(signal.SIGINT)
    problems = [f"{bot.name} did not leave cleanly" for bot in bots if bot.running.process.wait(120)]
    problems += site.problems + _uploads(site) + _ratings(site)
    results = site.results()
    problems += _penalties(site, results)
    for node in site.nodes:
        node.running.signal(signal.SIGTERM)
    problems += ["a node did not end cleanly" for node in site.nodes if node.running.process.wait(120)]
    if orphans := list(filter(is_alive, site.known_processes)):
        problems.append(f"processes were orphaned: {orphans}")

    times_logged = Counter(result.game_id for result in results)
    told = {game["game_id"] for bot in bots for run in bot.runs for game in run.json_lines}
    problems += [f"game {game} was rated, and is lost" for game in told - times_logged.keys()]
    problems += [f"game {game} is logged {times} times" for game, times in times_logged.items() if times > 1]
    problems += [f"play took {took:.1f} s to resume" for took in resume_times if took > RESUME_SECONDS]
    figures = {"games": len(results), "told rated": len(told), "slowest resume": round(max(resume_times, default=0), 1)}
    return figures | {"uploads": len(site.uploader.accepted)}, problems


def _uploads(site):
    """This function also retires the uploads, so that play ends and the nodes can be compared."""
    versions = site.as_organiser("versions", "--owner", "uploader")["versions"]
    for name in {version["bot"] for version in versions}:
        site.as_organiser("retire", name, "--owner", "uploader")
    lost = set(site.uploader.accepted) - {version["version_id"] for version in versions}
    refusals = [f"a sound upload got {answer}" for answer in site.uploader.wrongly_refused]
    return refusals + [f"the upload {version} was accepted, and is lost" for version in lost]


def _ratings(site):
    problems = []

    def claimed():
        return site.ask_store(lambda store: store._db.redis.exists(store._db.keys.claims, store._db.keys.holders))

    def nodes_agree():
        standings = [hearts_json("ladder", "--server", node.running.grpc) for node in site.nodes]
        return all(each == standings[0] and each["games"] == site.games() for each in standings)

    for holds, problem in ((lambda: not claimed(), "seats stay claimed"), (nodes_agree, "the nodes' standings differ")):
        problems.append(problem)
        with suppress(AssertionError):
            until(holds)
            problems.pop()
    if corrected := site.admin("rebuild")["corrected"]:
        problems.append(f"{corrected} ratings differ from a rebuild")
    return problems


def _penalties(site, results):
    directory = site.ask_store(lambda store: store.ladders.directory(site.ladder))
    names = {version.id: directory.bots[version.bot].name for version in directory.versions.values()}
    return [
        f"{names[seat.version]} was penalised in game {result.game_id}"
        for result in results
        for seat in result.seats
        if (seat.faults or seat.forfeited) and not names[seat.version].startswith("victim")
    ]
