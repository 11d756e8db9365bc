"""The results of an evaluation, for programs, spreadsheets and people. All are made anew from the journal."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from neuse_client.evaluation import charts
from neuse_client.evaluation.analysis import Analysis, group_key
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import ORIGINAL, Arm
from neuse_client.evaluation.spending import total
from neuse_client.evaluation.study import tallies
from neuse_client.files import atomic_write
from neuse_client.report.html import write_html
from neuse_client.results import Json, usage_json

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
        group_key=group_key,
        tallies=tallies(evaluation),
        usage=usage_json(analysis.usage),
        max_rows=MAX_PAGE_ROWS,
    )
    return analysis


def summary_json(analysis: Analysis) -> Json:
    overall = analysis.overall
    return {
        "count": len(analysis.rows),
        "failed": analysis.failed_count,
        "mean_probability": analysis.mean_score,
        "best": analysis.best,
        "answers": analysis.answers(analysis.best),
        "not_passed": sorted(row.number for row, _ in analysis.not_passed()),
        "sets": {
            name: {
                "probability": asdict(overall.means[name]),
                "change": asdict(overall.changes[name]) if name in overall.changes else None,
                "passed": asdict(overall.passed[name]),
                "answers": analysis.answers(name),
                "spent": total(analysis.bill(row, name) for row in analysis.rows),
            }
            for name in analysis.results
        },
        "spent": analysis.spent,
        "possibly_spent": analysis.possibly_spent,
        "usage": usage_json(analysis.usage),
        "failures": [{"row": row.number, "set": name, "error": error} for row, name, error in analysis.failures],
    }


def _lines(analysis: Analysis) -> Iterator[Json]:
    """Yield one line for each row and arm, or for each row where nothing is repaired."""
    arms: Sequence[Arm | None] = analysis.manifest.arms
    scores = {_key(label): values for label, values in analysis.imported.items()}
    for index, row in enumerate(analysis.rows):
        original = _fields(analysis, index, ORIGINAL)
        for arm in arms or [None]:
            name = arm.name if arm else ORIGINAL
            result = _fields(analysis, index, name)
            line = {"row": row.number, "prompt": row.prompt, "video": row.video, "theme": row.theme}
            line |= {"complexity": row.complexity, "failed": bool(result["error"])}
            if arm is None:
                fields: tuple[str, ...] = (
                    "error",
                    "spec",
                    "probability",
                    "satisfied",
                    "summary",
                    "weakest",
                    "warnings",
                    "length",
                )
                fields += ("unsure", "answer", "file")
                yield (
                    line
                    | {field: result[field] for field in fields}
                    | {key: scores[key][name][index] for key in scores}
                )
                continue
            line |= {"policy": arm.policy, "keyframe_editor": arm.keyframe_editor}
            line |= {
                "before": original["probability"],
                "after": result["probability"],
                "generations": len(result["rounds"]),
            }
            unrepeated = ("error", "spec", "probability", "weakest", "warnings", "seam_colour", "seam_motion", "rounds")
            line |= result | {f"original_{key}": value for key, value in original.items() if key not in unrepeated}
            for key, values in scores.items():
                line |= {key: values[name][index], f"original_{key}": values[ORIGINAL][index]}
            yield line


def _fields(analysis: Analysis, index: int, name: str) -> Json:
    result, bill = analysis.results[name][index], analysis.bill(analysis.rows[index], name)
    return asdict(result) | {"answer": result.answer, "dollars": bill["dollars"], "generated_seconds": bill["seconds"]}


def _key(label: str) -> str:
    return label.lower().replace(" ", "_").replace("-", "_")


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, list | bool):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
