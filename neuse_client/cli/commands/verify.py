from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import click

from neuse_client.cli import options
from neuse_client.cli.score_files import read_scores
from neuse_client.connection import Connection
from neuse_client.files import atomic_write, check_outputs
from neuse_client.results import verdict_json
from neuse_client.services import CheckerClient


@click.command()
@click.argument("scores_file", metavar="SCORES.json", type=click.File("rb"))
@click.option("--spec", required=True, metavar="FORMULA", help="The formula to check.")
@options.verdict_options
@click.option("--automaton", type=options.PATH, metavar="A.drn", help="Write the automaton, for STORM itself to load.")
@options.common_options
def verify(
    scores_file: BinaryIO,
    spec: str,
    engine: str | None,
    paper: bool,
    threshold: float | None,
    automaton: Path | None,
    server: str | None,
    as_json: bool,
) -> int:
    """Model-check the output of `neuse score --json` (a file, or - for stdin). Loads no model.

    \b
      neuse verify scores.json --spec '"a bird is visible" THEN NOT "a bird is visible"'
    """
    check_outputs([automaton], [scores_file.name])
    scores = read_scores(scores_file.read(), scores_file.name)
    with Connection(server) as connection:
        response = CheckerClient(connection).verify(
            scores, spec, engine=engine or "", paper=paper, threshold=threshold, export_automaton=bool(automaton)
        )
    verdict = response.verdict
    if automaton:
        with atomic_write(automaton) as partial:
            partial.write_text(response.automaton, encoding="utf-8")
    if as_json:
        exported = {"property": response.property} if automaton else {}
        options.print_json({"spec": spec, **verdict_json(verdict), **exported})
    else:
        from neuse_client.cli import display

        display.say(spec, "cyan", label="Formula")
        display.show_timeline(scores, () if verdict.satisfied else (verdict.cut_seconds,))
        display.show_verdict(verdict)
        if automaton:
            display.say(f"{automaton}, to be checked for {response.property}", label="Wrote")
    return 0 if verdict.satisfied else 1
