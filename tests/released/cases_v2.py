"""What a user of commit f0839e2 ran. make_v2.py recorded the results, and the tests repeat them."""

from released.cases import HOSTED

PAIRS = f"{HOSTED} data=file data.path=pairs.csv"
RATINGS = f"{HOSTED} data=file data.path=ratings.jsonl"
CHECKS = f"{HOSTED} data=file data.path=checks.csv"
CANDIDATES = f"{HOSTED} data=file data.path=candidates.jsonl"
MODELS = "models=[gpt-4.1-mini,{model:second,price_in:0.1,price_out:0.4}]"
FEW = "data.limit=3"

FITTED = {
    "fixed": f"{PAIRS} judge=widedeep roles=fixed",
    "generated": f"{PAIRS} judge=widedeep judge.depth=1",
    "panel_rubric": f"{PAIRS} judge=panel {MODELS} judge.rubric=tone.yaml",
    "grading_network": f"{RATINGS} judge=widedeep roles=fixed judge.scale=1-5",
}
"""The runs that a panel was fitted on. Each one's is panels/NAME.json."""


def applying(name):
    return f"{FITTED[name]} {FEW} aggregation=calibrated aggregation.path=panels/{name}.json"


JUDGED = {
    **FITTED,
    "logprobs": f"{PAIRS} {FEW} judge=widedeep roles=fixed judge.readout=logprobs aggregation=vote",
    "single": f"{PAIRS} {FEW} judge=single",
    "debate": f"{PAIRS} {FEW} judge=debate {MODELS}",
    "rubric": f"{PAIRS} {FEW} judge=single judge.rubric=criteria.yaml",
    "user_prompts": f"{PAIRS} {FEW} roles=fixed judge.width=1 judge.prompts=prompts",
    "grade": f"{RATINGS} judge=grade judge.scale=1-5",
    "criteria": f"{RATINGS} {FEW} judge=grade judge.scale=1-5 judge.rubric=criteria.yaml",
    "pass_fail": f"{CHECKS} judge=grade judge.scale=pass_fail",
    "racing": f"{CANDIDATES} judge=best_of judge.samples=4 judge.early_stop=true",
    "best_by": f"{CANDIDATES} judge=best_of judge.by=single",
}
RUNS = JUDGED | {f"calibrated_{name}": applying(name) for name in FITTED}

SWEEPS = {name: f"{HOSTED} experiments={name}" for name in ("on_pairs", "on_ratings")}
"""Each was tracked too. To keep v2/ small, their deeper cells are runs of `FITTED`."""

PLANS = {name: (RUNS | SWEEPS)[name] for name in ("generated", "racing", "on_pairs")}

READINGS = {
    "compare_pairs": "compare {fixed} {generated} {panel_rubric}",
    "compare_ratings": "compare {grade} {grading_network}",
    "compare_best": "compare {racing} {best_by}",
    "compare_sweep": "compare {on_ratings}",
    "rank": "rank {fixed}",
    "rank_by_judges": "rank {panel_rubric} --by judges",
    "bias_network": "bias {fixed}",
    "bias_panel": "bias {panel_rubric}",
    "gate": "gate {generated}",
    "label": "label {fixed} --target 0.6 --out new_job",
    "report_sweep": "report {on_pairs} --out page.html",
    "check_pairs": "data check pairs.csv",
    "check_ratings": "data check ratings.jsonl",
    "check_pass_fail": "data check checks.csv",
    "check_candidates": "data check candidates.jsonl",
    "export_preferences": "data export {fixed} preferences.jsonl --preferences",
}
"""Commands on the stored folders and sweep records, each named as in `RUNS` or `SWEEPS`."""

_NEED_FIRST_PROMPTS = ("generated", "calibrated_generated", "logprobs")


def upgraded(name, line):
    """With the steps that a user has to take since f0839e2."""
    step = " judge.prompts=experiments/first_prompts" if name in _NEED_FIRST_PROMPTS else ""
    return line + step


def recommending(run, out):
    return ["recommend", run, "--tolerance", "0", "--out", out, "--json"]
