"""Videos laid out for VBench and T2V-CompBench, and their result files read back.

VBench's custom-input mode reads a folder of MP4s and a JSON object of file names and prompts. T2V-CompBench reads one
folder for each category, in which 0001.mp4 belongs to the category's first prompt.
"""

from __future__ import annotations

import csv
import io
import json
import math
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from neuse.errors import BadInput
from neuse.v1.editor_pb2 import RenderRequest
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import ManifestRow
from neuse_client.evaluation.suite_files import read_text
from neuse_client.files import atomic_write
from neuse_client.report.draft_files import whole

LAYOUTS = ("vbench", "t2v-compbench")
UNCATEGORISED = "other"

ImportedScores = dict[str, dict[str, dict[str, float]]]  # by measure, then set, then row number


@dataclass(frozen=True)
class Category:
    folder: str
    theme: str  # a pattern that finds it in a row's theme
    file_ending: str
    lowest: float = 0  # the scale of the scores in its result file
    highest: float = 1


CATEGORIES = [
    Category("consistent_attr", r"\bconsist", "_consistent_attr_score.csv", 1, 15),
    Category("dynamic_attr", r"\bdynamic", "_dynamic_attr_score.csv"),
    Category("spatial_relationships", r"\bspatial", "_spatial_score.csv"),
    Category("motion_binding", r"\bmotion", "_motion_score.csv"),
    Category("action_binding", r"\baction", "_action_binding_score.csv", 1, 10),
    Category("interaction", r"\binteraction", "_object_interactions_score.csv", 1, 10),
    Category("generative_numeracy", r"\bnumeracy", "_numeracy_video.csv"),
]


def export_layout(client: Client, evaluation: Evaluation, layout: str) -> Path:
    root, rows = evaluation.folder / layout, evaluation.manifest.rows
    for name in evaluation.sets:
        for group, members in ({"": rows} if layout == "vbench" else _by_category(rows)).items():
            folder, prompts = root / name / group, {}
            folder.mkdir(parents=True, exist_ok=True)
            for position, row in enumerate(members, 1):
                if file := evaluation.result(row.number, name).file:
                    _copy_as_mp4(client, evaluation.folder / file, folder / f"{position:04d}.mp4")
                    prompts[f"{position:04d}.mp4"] = row.prompt
            if layout == "vbench":
                with atomic_write(root / f"{name}.json") as partial:
                    partial.write_text(json.dumps(prompts, indent=1))
    return root


def import_scores(evaluation: Evaluation, path: Path) -> None:
    """Keep a result file's scores, on a scale of 0 to 1. They replace earlier ones of the same measure and set."""
    scores = _vbench(evaluation, path) if path.suffix.lower() == ".json" else _compbench(evaluation, path)
    for measure, sets in scores.items():
        evaluation.journal.put("scores", measure, (evaluation.journal.get("scores", measure) or {}) | sets)


def _by_category(rows: list[ManifestRow]) -> dict[str, list[ManifestRow]]:
    groups = defaultdict(list)
    for row in rows:
        theme = row.theme.casefold().replace("_", " ")
        groups[next((kind.folder for kind in CATEGORIES if re.search(kind.theme, theme)), UNCATEGORISED)].append(row)
    return groups


def _copy_as_mp4(client: Client, source: Path, target: Path) -> None:
    if not source.is_file():
        raise BadInput(f"Cannot export {source}: it is no longer there.")
    if source.suffix.lower() == ".mp4":
        with atomic_write(target) as partial:
            shutil.copyfile(source, partial)
    else:
        request = RenderRequest(clips=[whole(client, client.media.upload(source))])
        client.media.download(client.editor.render(request).digest, target)


def _vbench(evaluation: Evaluation, path: Path) -> ImportedScores:
    scores: ImportedScores = defaultdict(lambda: defaultdict(dict))
    try:
        for dimension, (_, videos) in json.loads(read_text(path)).items():
            scale = 100 if dimension == "imaging_quality" else 1  # only its total is scaled by VBench
            for video in videos:
                *_, name, file = ["", *re.split(r"[\\/]+", video["video_path"])]
                number = _position(file, len(evaluation.manifest.rows))
                if name not in evaluation.sets or not number:
                    raise BadInput(f"{path} scores {video['video_path']}, which is not from this evaluation's export.")
                if math.isfinite(score := float(video["video_results"])):
                    scores[f"VBench {dimension.replace('_', ' ')}"][name][str(number)] = score / scale
    except (ValueError, TypeError, KeyError, AttributeError):
        scores.clear()
    if not scores:
        raise BadInput(f"{path} is not one of VBench's *_eval_results.json files.")
    return scores


def _compbench(evaluation: Evaluation, path: Path) -> ImportedScores:
    category = next((kind for kind in CATEGORIES if path.name.endswith(kind.file_ending)), None)
    if not category or (name := path.name.removesuffix(category.file_ending)) not in evaluation.sets:
        raise BadInput(
            f"{path} must be a result of VBench (.json), or of T2V-CompBench with --t2v-model set to one of "
            f"{', '.join(evaluation.sets)}, such as original_action_binding_score.csv."
        )
    groups = _by_category(evaluation.manifest.rows)
    members = groups.get(category.folder) or groups[UNCATEGORISED]
    scores, stated_mean = {}, None
    for cells in filter(None, csv.reader(io.StringIO(read_text(path)))):
        if not re.fullmatch(r"-?\d+\.?\d*(e-?\d+)?", cells[-1].strip()):
            continue  # the header, or a video on which the judge gave no usable answer
        if cells[0].strip().casefold() == "score:":
            stated_mean = float(cells[-1])
        elif position := _position(cells[0], len(members)):
            share = (float(cells[-1]) - category.lowest) / (category.highest - category.lowest)
            scores[str(members[position - 1].number)] = share
        else:
            raise BadInput(f"{path} scores {cells[0]}, which is not from this evaluation's export.")
    if not scores:
        raise BadInput(f"{path} holds no scores.")
    if stated_mean is not None and abs(stated_mean - fmean(scores.values())) > 0.001:
        raise BadInput(f"The scores in {path} do not give the mean on its last line, so they are not on the V2 scale.")
    return {f"T2V-CompBench {category.folder.replace('_', ' ')}": {name: scores}}


def _position(file: str, count: int) -> int | None:
    match = re.fullmatch(r"(\d{1,9})(\.\w+)?", file.strip())
    return int(match[1]) if match and 1 <= int(match[1]) <= count else None
