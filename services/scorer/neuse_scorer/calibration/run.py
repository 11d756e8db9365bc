"""One calibration, from labelled data to a saved profile."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from neuse.errors import NotConfigured
from neuse_common.progress import Report
from neuse_common.settings import Settings
from neuse_scorer.backend import Context
from neuse_scorer.calibration import asking, over_time, plots, saving
from neuse_scorer.calibration.fitting import sigmoid
from neuse_scorer.calibration.labelled import Labelled
from neuse_scorer.calibration.outcome import Outcome
from neuse_scorer.calibration.profile import UNCALIBRATED, OverTime, Profile, saved_path
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings

CLEARLY_BETTER = 0.9  # a ratio of log losses


def calibrate_on(
    data: Labelled, labels: Path, output: Path | None, plots_file: Path | None, report: Report
) -> dict[str, Any]:
    """Return the command's JSON object. The profile is written last, so a run that fails changes none."""
    data.check_enough()
    home, settings = Settings.load().home_folder, ScorerSettings.load()
    with closing(Pipeline(settings, home)) as pipeline:
        context = Context(report, pipeline.cache)
        try:
            asking.check_images(data, context)
            identity = pipeline.model.identity(context)
            used = (settings.scorer_profile or saved_path(home, identity)).expanduser()
            target = output or used
            plots_file = plots_file or target.with_suffix(".svg")
            saving.check_targets([target, plots_file], [labels, *(source.path for source in data.sources)])
            outcome = Outcome.of(asking.ask_all(data, pipeline, context), data)
            fitted_on = f"{len(data.labels):,} pairs from {len(data.sources):,} {data.noun} in {labels.name}"
            profile = outcome.profile(f"fitted to {labels.name}", identity, fitted_on)
            current, warnings, steps = _current(pipeline), list(data.warnings), None
            if data.tells_over_time:
                profile, steps = _with_over_time(profile, data, pipeline, context)
            elif current and current.over_time:
                profile = profile.model_copy(update={"over_time": current.over_time})
                warnings.append(
                    "The data has too few whole clips to fit whether and when a video shows a step, so that part of "
                    "the profile, on which most verdicts rest, stays as it was."
                )
        finally:
            context.cancelled.set()  # after Ctrl-C, the model's thread is still at work

    saving.save_plots(plots.draw(outcome, f"{identity.model} on {fitted_on}"), plots_file)
    replaced = saving.save_profile(profile, target, home)
    figures = outcome.figures(current)
    if current and figures["current"]["log_loss"] < CLEARLY_BETTER * figures["after"]["log_loss"]:
        warnings.append(
            "The profile in use so far suits this data better than the new one does when held out; unless it was "
            "fitted on the same data, label more or go back to it."
        )
    return {
        "model": identity.model,
        "fitted_on": fitted_on,
        "pairs": len(data.labels),
        "true_pairs": sum(data.labels),
        "groups": len(set(data.groups)),
        "auroc": outcome.sweep.auroc,
        "slope": profile.slope,
        "intercept": profile.intercept,
        "threshold": float(sigmoid(outcome.mapping.threshold)),
        "most_accurate_threshold": float(sigmoid(outcome.sweep.most_accurate)),
        **figures,
        "over_time": steps,
        "profile": str(target),
        "in_use": target.resolve() == used.resolve(),
        "replaced": replaced and str(replaced),
        "plots": str(plots_file),
        "warnings": warnings,
    }


def _with_over_time(
    profile: Profile, data: Labelled, pipeline: Pipeline, context: Context
) -> tuple[Profile, dict[str, float]]:
    revision = pipeline.companion.identity(context).revision if pipeline.companion else ""
    unfitted = OverTime(
        presence_slopes=(0, 0, 0), presence_intercept=0, change_slopes=(0, 0), companion_revision=revision
    )
    examples = asking.ask_over_time(data, pipeline, profile.model_copy(update={"over_time": unfitted}), context)
    fitted = over_time.fit_over_time(examples, revision, f"{len(examples):,} steps of {len(data.sources):,} clips")
    return profile.model_copy(update={"over_time": fitted}), over_time.held_out_figures(examples)


def _current(pipeline: Pipeline) -> Profile | None:
    """A profile that is damaged or for other weights must not stop the run that replaces it."""
    try:
        profile = pipeline.profile()
    except NotConfigured:
        return None
    return None if profile.name == UNCALIBRATED else profile
