from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from widedeep.data.catalogue import Demo
from widedeep.data.sampling import Sampled, sample
from widedeep.errors import InputError
from widedeep.records import OUTCOMES, Pair, Turn

SIZES = {"large": 600, "medium": 300, "small": 100}
PAIRS = [
    Pair("q", "a", "b", id=f"{source}-{index}", source=source, label="a" if index % 5 else "tie")
    for source, size in SIZES.items()
    for index in range(size)
]


@given(
    st.lists(st.tuples(st.sampled_from([None, "x", "y"]), st.sampled_from([None, *OUTCOMES]))),
    st.integers(1, 12),
    st.integers(0, 5),
)
def test_a_sample_is_in_input_order_and_inside_the_next_larger_one(strata, limit, seed):
    pairs = [
        Pair("q", "a", "b", id=str(index), source=source, label=label)
        for index, (source, label) in enumerate(strata)
    ]
    chosen = sample(pairs, limit, seed)
    assert len(chosen) == min(limit, len(pairs))
    assert chosen == [pair for pair in pairs if pair in chosen]
    assert set(chosen) <= set(sample(pairs, limit + 1, seed))


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_the_mix_of_sources_and_labels(seed):
    counts = Counter((pair.source, pair.label) for pair in sample(PAIRS, 100, seed))
    for source, size in SIZES.items():
        assert (counts[source, "a"], counts[source, "tie"]) == (size * 8 / 100, size * 2 / 100)


def test_the_seed_alone_decides_the_sample():
    assert sample(PAIRS, 10, 1) == sample(PAIRS, 10, 1) != sample(PAIRS, 10, 2)
    assert set(sample(PAIRS[::-1], 10, 1)) == set(sample(PAIRS, 10, 1))


def test_long_pairs_are_dropped_before_sampling():
    short = Pair("q", "a", "b", id="short")
    long = [Pair("q", "a", "b", id=str(n), history=(Turn("q", "a", "b"),)) for n in range(20)]
    assert Sampled(limit=1, max_chars=3).select([*long, short]) == [short]
    with pytest.raises(InputError, match="the shortest has 6"):
        Sampled(max_chars=3).select(long)


@pytest.mark.parametrize("setting", ["limit", "max_chars"])
def test_an_empty_sample_is_refused(setting):
    with pytest.raises(InputError, match=f"data.{setting} must be at least 1"):
        Sampled(**{setting: 0})


def test_the_demo_cannot_be_won_by_length_or_position():
    pairs = Demo().load()
    assert len({pair.id for pair in pairs}) == 8
    assert {pair.label for pair in pairs} == set(OUTCOMES)
    longer_won = {
        (len(pair.response_a) > len(pair.response_b)) == (pair.label == "a")
        for pair in pairs
        if pair.label != "tie"
    }
    assert longer_won == {True, False}
    assert all("model-labelled" in pair.source for pair in pairs)


def test_each_source_weighs_the_same_in_every_head_of_a_sample_by_source():
    sizes = {"large": 40, "small": 6, "tiny": 4}
    pairs = [
        Pair("Why?", "a", "b", id=f"{source} {n}", source=source)
        for source, size in sizes.items()
        for n in range(size)
    ]
    whole, head = (Sampled(per_source=4, limit=limit).select(pairs) for limit in (None, 6))
    assert Counter(pair.source for pair in whole) == dict.fromkeys(sizes, 4)
    assert Counter(pair.source for pair in head) == dict.fromkeys(sizes, 2)
    assert set(head) < set(whole)


def test_a_sample_keeps_to_its_sources_and_apart_from_other_samples():
    pairs = [Pair(f"Q{n // 2}", "a", "b", str(n), source="xyz"[n % 3]) for n in range(90)]
    earlier = Sampled(limit=10)
    chosen = Sampled(sources=["x", "y"], apart_from=[earlier], limit=20).select(pairs)
    assert (len(chosen), {pair.source for pair in chosen}) == (20, {"x", "y"})
    assert not {p.question for p in chosen} & {p.question for p in earlier.select(pairs)}
    with pytest.raises(InputError, match=r"no source 'xx'\. Did you mean 'x'"):
        Sampled(sources=["xx"]).select(pairs)
