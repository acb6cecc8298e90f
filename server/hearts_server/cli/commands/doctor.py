"""This module is `hearts doctor`."""

import logging
from collections import Counter
from dataclasses import asdict, replace

import typer

from hearts_arena.text import count, sentence
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.server_flags import Server, with_server
from hearts_server.core.wording import capitalised


@with_server
@options.with_output
def doctor(server: Server) -> None:
    """Check this machine as a server, and say how to mend what is wrong.

    Give it the flags that you give `hearts serve`, and run it as the same user. It changes nothing, and the server
    may be running. It exits with 1 if it finds a problem, though not for a warning.
    """
    from hearts_server.hosting.environment import environment_folder
    from hearts_server.node.doctor import Verdict, examine

    logging.disable()  # The findings say it all.
    node = server.node
    if server.requirements is not None:
        if (python := environment_folder(server.requirements, node.data / "environments")).is_dir():
            node = replace(node, hosting=replace(node.hosting, python=python))
        else:
            output.note(f"Note: the server has yet to install {server.requirements}, so its own Python is tried.")
    findings = list(examine(node, server.workers))
    verdicts = Counter(each.verdict for each in findings)
    problems, warnings = verdicts[Verdict.PROBLEM], verdicts[Verdict.WARNING]
    rows = [(each.check.replace("_", " "), each.verdict, sentence(capitalised(each.text))) for each in findings]
    table = output.Table(("Check", "Result", "Finding"), rows, text_columns=("Check", "Result", "Finding"))
    summary = f"\nFound {count(problems, 'problem')} and {count(warnings, 'warning')}."
    output.write(Report({"ok": not problems, "findings": list(map(asdict, findings))}, [table, summary]))
    if problems:
        raise typer.Exit(1)
