from dataclasses import replace

from support.judged import labelled
from widedeep.analysis.role_agreement import role_agreement
from widedeep.records import MIRRORED, ORDERS, Review


def neuron(pair, number, role, vote, layer=1):
    status = "ok" if vote else "timeout"
    return [Review(pair.id, f"neuron {number}", o, layer, status, vote, role=role) for o in ORDERS]


def test_each_tasks_roles_are_counted_and_scored_on_their_own_first_votes():
    pairs = labelled("ababab")
    pairs[4:] = [replace(pair, task="code") for pair in pairs[4:]]
    reviews = []
    for at, pair in enumerate(pairs):
        name = "Accuracy: is it right" if at % 2 == 0 else "accuracy：是否正确"
        reviews += neuron(pair, 1, name, pair.label if at else None)
        reviews += neuron(pair, 1, name, "tie", layer=2)
        if at < 2:
            reviews += neuron(pair, 2, "Tone: is it kind", MIRRORED[pair.label])
    found = role_agreement(pairs, reviews)
    assert [(r.task, r.role, r.pairs, r.share, r.scored, r.kappa.value) for r in found] == [
        ("answer", "Accuracy", 4, 1.0, 3, 1.0),
        ("answer", "Tone", 2, 0.5, 2, -1.0),
        ("code", "Accuracy", 2, 1.0, 2, 1.0),
    ]


def test_without_labels_roles_are_counted_and_agreement_is_unknown():
    (pair,) = labelled("-")
    (found,) = role_agreement([pair], neuron(pair, 1, "Tone: is it kind", "a"))
    assert (found.pairs, found.kappa.value, found.accuracy) == (1, None, None)
