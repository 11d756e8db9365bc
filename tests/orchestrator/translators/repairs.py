from neuse.v1.checker_pb2 import Demand, Repair, Step


def demand(text):
    return Demand(proposition=text.removeprefix("NOT "), absent=text.startswith("NOT "))


def repair(*steps, cut=2.0, throughout=(), **more):
    """Each step is one demand or a list of them, written as "a dog is visible" or "NOT a dog is visible"."""
    lists = [[step] if isinstance(step, str) else step for step in steps]
    return Repair(
        cut_seconds=cut,
        steps=[Step(demands=map(demand, step)) for step in lists],
        throughout=map(demand, throughout),
        **more,
    )
