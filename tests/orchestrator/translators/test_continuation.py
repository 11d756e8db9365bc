import pytest

from neuse.v1.checker_pb2 import ListRepairsRequest
from neuse_checker import calls
from neuse_orchestrator.translators.rules import RuleTranslator
from tests.orchestrator.translators.repairs import repair
from tests.orchestrator.translators.test_rules import FORMULAS

BIRD = "A garden scene with a green parrot climbing a branch then flying away, 35mm, soft lighting"


@pytest.mark.parametrize(
    ("prompt", "plan", "wanted"),
    [
        (
            "A girl bounces a ball on a beach, throws it, and then sits down",
            repair("a girl is throwing a ball", "a girl is sitting down"),
            "The girl throws the ball, then the girl sits down. On a beach.",
        ),
        (
            BIRD,
            repair("a green parrot is visible", "NOT a green parrot is visible"),
            "The green parrot flies away. A garden scene, 35mm, soft lighting.",
        ),
        # A formula from elsewhere that says the same in fewer words.
        (BIRD, repair("NOT a parrot is visible"), "The green parrot flies away. A garden scene, 35mm, soft lighting."),
        ("A cat sleeps, then a dog unexpectedly jumps", repair("a dog is jumping"), "A dog jumps."),
        # One proposition, two events.
        ("A door opens, then closes", repair("NOT the door is open"), "The door closes."),
        (
            "A door opens, then closes",
            repair("NOT the door is open", "the door is open", "NOT the door is open"),
            "A door opens, then the door closes.",
        ),
        # The start of a change, with the change itself left for later.
        ("A fox appears", repair("NOT a fox is visible", cut=0), "There is no fox in view."),
        ("The picture is red, then green, then blue", repair("the picture is blue"), "The picture is blue."),
        (
            "",
            repair("a fox is visible", "NOT a fox is visible", cut=0),
            "A fox is visible, then the fox leaves the frame.",
        ),
        ("", repair("NOT the gate is open", "owls are visible"), "The gate closes, then owls come into view."),
        ("", repair("NOT A man is sitting", "smoke"), "The man is no longer sitting, then smoke."),
        ("A cat naps", repair(throughout=["NOT a dog is visible"]), "The whole time, there is no dog in view."),
        # When the subject acts is no part of how it looks.
        ("A fox sleeps. After a few seconds the fox jumps.", repair("a fox is jumping"), "The fox jumps."),
        (
            "On a tropical beach a fox sleeps, then jumps.",
            repair("a fox is jumping"),
            "The fox jumps. On a tropical beach.",
        ),
        # A restart keeps the prompt, and adds what only the formula asks for.
        ("A cat naps", repair("a kite is visible", cut=0), "A cat naps. A kite is visible."),
        # A new opening in front of a kept ending is no restart.
        ("A cat naps, then a dog jumps", repair("a cat is napping", cut=0, resume_seconds=2), "A cat naps."),
    ],
)
async def test_wording(prompt, plan, wanted):
    assert await RuleTranslator().continuation(prompt, plan) == wanted


@pytest.mark.parametrize("prompt", FORMULAS)
async def test_a_restart_for_everything_is_the_prompt(prompt, parse):
    translator = RuleTranslator()
    spec = (await translator.translate(prompt, parse)).spec
    (restart, *_) = calls.list_repairs(ListRepairsRequest(spec=spec, segment_seconds=[5])).repairs
    assert await translator.continuation(prompt, restart) == prompt
