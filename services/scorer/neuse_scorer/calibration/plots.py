"""The paper's four plots, as one SVG picture."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

import numpy as np

from neuse_scorer.calibration import fitting
from neuse_scorer.calibration.fitting import Labels, Numbers
from neuse_scorer.calibration.outcome import Outcome

SIDE = 300  # of a plot, in pixels
CELL = 410  # a plot with its titles
_STYLE = """
text { font: 12px sans-serif; fill: #333; text-anchor: middle }
.title { font-size: 15px; font-weight: bold } .end { text-anchor: end }
polyline { fill: none; stroke-linejoin: round }
.grid { stroke: #e4e4e4 } .guide { stroke: #777; stroke-dasharray: 4 4 } .curve { stroke: #0b62a4; stroke-width: 2 }
.fitted { stroke: #c4510a; stroke-width: 1.5 } circle { fill: #0b62a4; fill-opacity: .75 }
"""


def draw(outcome: Outcome, heading: str) -> str:
    panels = [
        _accuracy(outcome),
        _roc(outcome.sweep),
        _reliability("Reliability before", outcome.raw, outcome.labels),
        _reliability("Reliability after, held out", outcome.held_out, outcome.labels),
    ]
    placed = (
        f'<g transform="translate({70 + index % 2 * CELL} {100 + index // 2 * CELL})">{panel}</g>'
        for index, panel in enumerate(panels)
    )
    width, height = 2 * CELL + 10, 2 * CELL + 50
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="white"/>'
        f"{_text(width / 2, 28, heading)}{''.join(placed)}</svg>\n"
    )


def _accuracy(outcome: Outcome) -> str:
    sweep = outcome.sweep
    fitted, best = fitting.sigmoid([outcome.mapping.threshold, sweep.most_accurate])
    # An accuracy holds from its own threshold down to the next.
    edges = np.append(fitting.sigmoid(sweep.thresholds), 0)
    steps = zip(np.repeat(edges, 2)[1:-1], np.repeat(sweep.accuracy, 2), strict=True)
    marks = _line([(best, 0), (best, 1)], "guide") + _line([(fitted, 0), (fitted, 1)], "fitted")
    note = f"fitted {fitted:.3f} (orange), most accurate {best:.3f} (dashed)"
    axes = _axes("Accuracy by threshold", note, "Threshold on the model's own confidence", "Accuracy")
    return axes + marks + _line(steps, "curve")


def _roc(sweep: fitting.Sweep) -> str:
    curve = _line(zip(sweep.false_positive_rate, sweep.true_positive_rate, strict=True), "curve")
    axes = _axes("ROC", f"area {sweep.auroc:.3f}", "False positive rate", "True positive rate")
    return axes + _line([(0, 0), (1, 1)], "guide") + curve


def _reliability(title: str, log_odds: Numbers, labels: Labels) -> str:
    bins = fitting.reliability(log_odds, labels)
    dots = (
        f'<circle cx="{SIDE * each.confidence:.1f}" cy="{SIDE * (1 - each.share_true):.1f}" '
        f'r="{2 + 12 * (each.pairs / len(labels)) ** 0.5:.1f}"><title>{each.pairs:,} pairs</title></circle>'
        for each in bins
    )
    note = f"calibration error {fitting.figures(log_odds, labels)['calibration_error']:.3f}; larger dots, more pairs"
    curve = _line(((each.confidence, each.share_true) for each in bins), "curve")
    axes = _axes(title, note, "Confidence", "Share that is true")
    return axes + _line([(0, 0), (1, 1)], "guide") + curve + "".join(dots)


def _axes(title: str, note: str, across: str, up: str) -> str:
    parts = [_text(SIDE / 2, -36, title, "title"), _text(SIDE / 2, -18, note), _text(SIDE / 2, SIDE + 42, across)]
    for tick in np.linspace(0, 1, 6):
        parts += [_line([(tick, 0), (tick, 1)], "grid"), _line([(0, tick), (1, tick)], "grid")]
        parts += [_text(SIDE * tick, SIDE + 22, f"{tick:.1f}"), _text(-12, SIDE * (1 - tick) + 4, f"{tick:.1f}", "end")]
    return "".join(parts) + f'<g transform="rotate(-90)">{_text(-SIDE / 2, -42, up)}</g>'


def _line(points: Iterable[tuple[float, float]], style: str) -> str:
    """Points that fall on one pixel are drawn once, which bounds the file's size."""
    pixels = dict.fromkeys(f"{SIDE * x:.0f},{SIDE * (1 - y):.0f}" for x, y in points)
    return f'<polyline class="{style}" points="{" ".join(pixels)}"/>'


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'
