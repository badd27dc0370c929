from typing import get_args

import pytest

from widedeep.errors import InputError
from widedeep.judges.prompting.rubrics import BUNDLED_RUBRICS, Perturbation, Rubric

TONE = "criterion: Tone\nlevels:\n  No: It is rude to the user.\n  Warm: It is kind.\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8", name="tone.yaml"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return save


def levels(rubric, language="en"):
    return [line[3:] for line in rubric.text(language).splitlines()[1:]]


@pytest.mark.parametrize("name", BUNDLED_RUBRICS)
def test_bundled_rubrics_have_five_levels_in_both_languages(name):
    rubric = Rubric(name)
    assert len(levels(rubric, "en")) == len(levels(rubric, "zh")) == 5
    assert rubric.text("en") != rubric.text("zh")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TONE, "utf-8"),
        (TONE.replace("  ", "\t").replace(": ", ":\u00a0"), "utf-8"),
        (TONE.replace("\n", "\r\n"), "utf-16"),
        (TONE.replace("  ", "- "), "utf-8-sig"),
        (
            'criterion: Tone\nlevels: {2: "Warm: It is kind.", 1: "No: It is rude to the user."}',
            "utf-8",
        ),
    ],
)
def test_a_users_rubric_reads_the_same_however_it_is_saved(saved, text, encoding):
    expected = "Tone\n1. No: It is rude to the user.\n2. Warm: It is kind."
    assert Rubric(saved(text, encoding)).text("zh") == expected


def test_the_hash_follows_the_text_and_not_the_path(saved):
    original = Rubric(saved(TONE)).content_hash()
    assert Rubric(saved(f"# Moved.\n{TONE}", name="other.yaml")).content_hash() == original
    assert Rubric(saved(TONE.replace("kind", "nice"))).content_hash() != original


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must have the keys"),
        (TONE.replace("levels", "level"), "Did you mean 'levels'"),
        (TONE.replace("criterion: Tone", ""), "needs a criterion"),
        (TONE.replace("  Warm: It is kind.", ""), "at least two levels"),
        (TONE.replace("It is kind.", ""), "level 2 must read"),
        (TONE.replace("Warm", "No"), "line 4: 'No' appears twice"),
        (TONE.replace("is kind", "is: kind"), "line 4.*Put quotes"),
        (f"format: 2\n{TONE}", "Upgrade widedeep"),
    ],
)
def test_a_bad_rubric_names_its_fault(saved, text, message):
    with pytest.raises(InputError, match=message):
        Rubric(saved(text))


def test_a_mistyped_name_points_to_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'reasoning'"):
        Rubric("resoning")
    with pytest.raises(InputError, match="Did you mean 'masked'"):
        Rubric("reasoning", "mask")


def test_each_perturbation_does_what_its_name_says(saved):
    path, whole = saved(TONE), "No: It is rude to the user."
    damaged = {kind: levels(Rubric(path, kind))[0] for kind in get_args(Perturbation)}
    assert whole not in damaged.values()
    assert damaged["shortened"] == "It is rude to the user."
    assert damaged["flipped"] == "oN: tI si edur ot eht resu."
    assert sorted(damaged["shuffled"].split()) == sorted(whole.split())
    for kind, marks in (("masked", "_"), ("gibberish", "#$%&*+=@^~")):
        changes = [(old, new) for old, new in zip(whole, damaged[kind], strict=True) if old != new]
        assert all(old.isalpha() and new in marks for old, new in changes)


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("kind", ["gibberish", "shuffled", "masked"])
def test_damage_follows_the_seed(kind, language):
    texts = [Rubric("creativity", kind, seed).text(language) for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_levels_without_names_cannot_be_shortened(saved):
    with pytest.raises(InputError, match="has none"):
        Rubric(saved("criterion: Tone\nlevels: [Rude., Kind.]"), "shortened")
