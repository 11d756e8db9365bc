import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from neuse_scorer.calibration import fitting
from neuse_scorer.calibration.coco import negatives

PAIRS = st.lists(st.tuples(st.integers(-8, 8), st.booleans(), st.sampled_from("abcdefgh")), min_size=2, max_size=30)


def columns(pairs):
    values, labels, groups = zip(*pairs, strict=True)
    assume(len(set(labels)) == 2)
    return np.array(values, float), np.array(labels), groups


def test_the_fit_recovers_a_known_mapping_and_calibrates_unseen_data():
    random = np.random.default_rng(0)
    raw = random.normal(1, 2, 20_000)
    labels = random.random(len(raw)) < 1 / (1 + np.exp(-(1.6 * raw - 2.4)))
    mapping = fitting.fit(raw, labels)
    assert (*mapping, mapping.threshold) == pytest.approx((1.6, -2.4, 1.5), rel=0.04)
    held_out = fitting.held_out(raw, labels, [str(index // 100) for index in range(len(raw))])
    assert fitting.figures(held_out, labels)["calibration_error"] < 0.01
    assert fitting.figures(raw, labels)["calibration_error"] > 0.15


@pytest.mark.parametrize("gap", [1e-3, 4, 1e4])
def test_separable_data_is_only_as_sure_as_its_size_allows(gap):
    raw, labels = np.repeat([-gap, gap], 18) + 7, np.repeat([False, True], 18)
    assert fitting.sigmoid(fitting.fit(raw, labels).apply(raw)) == pytest.approx(np.where(labels, 0.95, 0.05))


def test_figures_by_hand():
    confidences, labels = np.array([0.95, 0.95, 0.25, 0.25]), np.array([True, False, False, False])
    assert fitting.figures(np.log(confidences / (1 - confidences)), labels) == pytest.approx(
        {
            "accuracy": 0.75,
            "false_yes": 1 / 3,
            "false_no": 0,
            "calibration_error": (0.45 + 0.25) / 2,
            "log_loss": -np.log([0.95, 0.05, 0.75, 0.75]).mean(),
        }
    )


@settings(max_examples=50)
@given(PAIRS)
def test_the_sweep_agrees_with_counting(pairs):
    raw, labels, _ = columns(pairs)
    sweep = fitting.sweep(raw, labels)
    assert sweep.auroc == pytest.approx((np.sign(raw[labels][:, None] - raw[~labels]).mean() + 1) / 2)
    assert ((raw >= sweep.most_accurate) == labels).mean() == max(((raw >= t) == labels).mean() for t in raw)


@settings(max_examples=50)
@given(PAIRS)
def test_groups_stay_whole_and_every_fit_sees_both_labels(pairs):
    raw, labels, groups = columns(pairs)
    assume(all(len({group for _, each, group in pairs if each == label}) > 1 for label in (True, False)))
    folds = fitting.folds(labels, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert all(len(set(labels[folds != fold])) == 2 for fold in folds)
    assert np.isfinite(fitting.held_out(raw, labels, groups)).all()


def test_a_groups_own_labels_never_shape_its_confidences():
    random = np.random.default_rng(1)
    raw, groups = random.normal(size=200), np.repeat(list("abcd"), 50)
    labels = raw + random.normal(size=200) > 0
    before, after = (fitting.held_out(raw, each, list(groups)) for each in (labels, labels ^ (groups == "a")))
    assert before[:50] == pytest.approx(after[:50])
    assert before[50:] != pytest.approx(after[50:])


@settings(max_examples=50)
@given(
    st.lists(st.lists(st.sampled_from(["A dog.", "a  dog", "A cat", "A cow", "Un café"]), max_size=3)), st.integers()
)
def test_no_image_is_dealt_a_caption_of_its_own(lists, seed):
    captions = {str(index): texts for index, texts in enumerate(lists)}
    dealt = negatives(captions, seed)
    assert dealt == negatives(captions, seed)
    for name, texts in captions.items():
        own = {*texts, *(["A dog.", "a  dog"] if any("dog" in text for text in texts) else [])}
        assert not own & set(dealt[name])


def test_each_caption_gets_a_negative_that_depends_on_the_seed():
    captions = {str(image): [f"caption {image} {index}" for index in range(5)] for image in range(20)}
    assert {len(texts) for texts in negatives(captions, 0).values()} == {5}
    assert negatives(captions, 0) != negatives(captions, 1)
