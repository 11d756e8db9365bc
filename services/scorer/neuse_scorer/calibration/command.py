"""`neuse calibrate`. It runs the scorer in its own process, since the data lies on this machine."""

from __future__ import annotations

import json
import os
from pathlib import Path

import click

from neuse_common.serving.logs import configure_logs
from neuse_scorer.calibration.display import long_progress, summary
from neuse_scorer.calibration.label_files import read_labelled
from neuse_scorer.calibration.run import calibrate_on

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("labels", type=_PATH)
@click.option("--media", type=_PATH, metavar="FOLDER", help="Where the images or clips are [default: beside LABELS].")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Use only this many images or clips, at random.")
@click.option("--seed", default=0, metavar="N", help="Seeds that choice and the shuffled captions [default: 0].")
@click.option("--fps", default=1.0, metavar="N", help="Frames a second to take from clips [default: 1].")
@click.option("-o", "--output", type=_PATH, metavar="P.json", help="Write the profile here instead of using it.")
@click.option("--plots", type=_PATH, metavar="P.svg", help="Write the plots here [default: beside the profile].")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
def calibrate(
    labels: Path,
    media: Path | None,
    limit: int | None,
    seed: int,
    fps: float,
    output: Path | None,
    plots: Path | None,
    as_json: bool,
) -> None:
    """Fit the scorer's confidences to labelled data, and use the fit from now on.

    \b
      neuse calibrate annotations/captions_val2017.json --media val2017 --limit 200
      neuse calibrate clips/clips.json
      neuse calibrate order/order.jsonl

    LABELS is a file of COCO captions, a list of labelled clips, or a .jsonl file of clips with ordered steps. The model
    is the one that the NEUSE_SCORER settings choose. Answers are cached, so a stopped run goes on where it left off.
    """
    if plots and plots.suffix.lower() != ".svg":
        raise click.BadParameter("the plots are an SVG picture, so the name must end in .svg.", param_hint="--plots")
    configure_logs()
    with long_progress() as report:
        data = read_labelled(labels, media or labels.parent, limit, seed, fps)
        result = calibrate_on(data, labels, output, plots, report)
    if os.environ.get("NEUSE_SERVER"):
        result["in_use"] = False
        result["warnings"].append("This calibrated this machine's scorer; copy the profile to the server's to use it.")
    for warning in result["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(json.dumps(result) if as_json else summary(result))
