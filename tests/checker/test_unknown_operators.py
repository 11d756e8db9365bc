"""Code that reads a program must refuse an operator or a label that it does not implement."""

import numpy as np
import pytest

from neuse import plugins
from neuse_checker.language.formula import Proposition
from neuse_checker.language.lowering import Gap, Node, Op, Position, Program, UnknownOperator
from neuse_checker.model.confidences import Confidences
from neuse_checker.model.paper import Frames, layered_automaton
from neuse_checker.model.trace import Trace

UNKNOWN_OPERATOR = Program({2: Node(Op.LABEL, label="a"), 4: Node("SINCE", (2, 2))})
FRAMES = Frames(("a",), np.array([[0.9]]), {})


def one_frame():
    return Trace(Confidences(np.zeros((1, 1)), np.ones(1), np.full((1, 1, 1), 0.9)), ["a"], [])


@pytest.mark.parametrize("name", plugins.installed("engines"))
def test_engines_refuse_an_unknown_operator(name):
    engine = plugins.load("engines", name)()
    with pytest.raises(UnknownOperator):
        engine.probability(UNKNOWN_OPERATOR, one_frame())
    with pytest.raises(UnknownOperator):
        engine.paper_probability(UNKNOWN_OPERATOR, FRAMES)


def test_each_model_refuses_the_labels_of_the_other():
    with pytest.raises(UnknownOperator):
        one_frame().label(Position.FRAME)
    with pytest.raises(UnknownOperator):
        layered_automaton(FRAMES, Program({2: Node(Op.LABEL, label=Gap(Proposition("a")))}))
