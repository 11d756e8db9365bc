"""The results of an evaluation, for programs, spreadsheets and people. All are made anew from the journal."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from neuse_client.evaluation import charts
from neuse_client.evaluation.analysis import Analysis
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import ORIGINAL, Arm
from neuse_client.evaluation.study import tallies
from neuse_client.files import atomic_write
from neuse_client.report.html import write_html
from neuse_client.results import Json

MAX_PAGE_ROWS = 2000


def write_outputs(evaluation: Evaluation) -> Analysis:
    analysis = Analysis(evaluation)
    lines = list(_lines(analysis))
    with atomic_write(evaluation.folder / "results.jsonl") as partial:
        partial.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    # Without the byte-order mark, Excel misreads every letter beyond ASCII.
    with (
        atomic_write(evaluation.folder / "results.csv") as partial,
        partial.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(lines[0])
        writer.writerows([_cell(value) for value in line.values()] for line in lines)
    write_html(
        evaluation.folder / "report.html",
        "evaluation.html",
        analysis=analysis,
        charts=charts,
        tallies=tallies(evaluation),
        max_rows=MAX_PAGE_ROWS,
    )
    return analysis


def summary_json(analysis: Analysis) -> Json:
    overall = analysis.overall()
    return {
        "count": len(analysis.rows),
        "failed": analysis.failed_count,
        "mean_probability": analysis.mean_score,
        "sets": {
            name: {
                "probability": asdict(overall.means[name]),
                "change": asdict(overall.changes[name]) if name in overall.changes else None,
                "passed": asdict(analysis.passed(name)),
            }
            for name in analysis.shots
        },
        "spent": analysis.spent,
        "failures": [{"row": row.number, "set": name, "error": error} for row, name, error in analysis.failures],
    }


def _lines(analysis: Analysis) -> Iterator[Json]:
    """Yield one line for each row and arm, or for each row where nothing is repaired."""
    arms: Sequence[Arm | None] = analysis.manifest.arms
    scores = {_key(label): values for label, values in analysis.imported.items()}
    for index, row in enumerate(analysis.rows):
        original = analysis.shots[ORIGINAL][index]
        for arm in arms or [None]:
            name = arm.name if arm else ORIGINAL
            shot = asdict(analysis.shots[name][index])
            line = {"row": row.number, "prompt": row.prompt, "video": row.video, "theme": row.theme}
            line |= {"complexity": row.complexity, "failed": bool(shot["error"])}
            if arm is None:
                fields = ("error", "spec", "probability", "satisfied", "summary", "weakest", "warnings", "length")
                yield (
                    line | {field: shot[field] for field in fields} | {key: scores[key][name][index] for key in scores}
                )
                continue
            line |= {"policy": arm.policy, "keyframe_editor": arm.keyframe_editor}
            line |= {"before": original.probability, "after": shot["probability"], "generations": len(shot["rounds"])}
            unrepeated = ("error", "spec", "probability", "weakest", "warnings", "seam_colour", "seam_motion", "rounds")
            line |= shot | {
                f"original_{key}": value for key, value in asdict(original).items() if key not in unrepeated
            }
            for key, values in scores.items():
                line |= {key: values[name][index], f"original_{key}": values[ORIGINAL][index]}
            yield line


def _key(label: str) -> str:
    return label.lower().replace(" ", "_").replace("-", "_")


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, list | bool):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
