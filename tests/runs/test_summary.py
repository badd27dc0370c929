from dataclasses import replace

from support.endpoint import biased_judge, completion
from support.pairs import made_up
from widedeep import Model, Result, WideDeep, evaluate


def test_a_served_model_that_changed_is_named_also_on_replay(judged, endpoint, tmp_path):
    endpoint.behave = lambda call: completion(
        call, biased_judge(call), model="march" if call.number <= 4 else "june"
    )
    for replay in (False, True):
        result = judged(made_up(3), width=1, depth=1, replay=replay)
        assert "judge was served as june (2 calls) and march (4 calls)" in str(result)
    first_format = {
        k: v for k, v in result.metrics.items() if k not in ("changed_models", "judged_by")
    }
    folder = replace(result, metrics=first_format).save(tmp_path / "run")
    assert "judge was served as june and march" in str(Result.load(folder))


def test_cached_failures_name_the_setting_that_retries_them(endpoint, tmp_path):
    def run(**settings):
        judge = WideDeep(Model("judge", endpoint.url), width=1, depth=1, roles="fixed")
        return evaluate(made_up(3), judge, cache_dir=tmp_path, **settings)

    endpoint.behave = lambda call: "" if "Question 0" in str(call.body) else biased_judge(call)
    assert "retry_failed=true" in str(run())
    endpoint.behave, paid = biased_judge, len(endpoint.calls)
    assert run().metrics["judged"] == 2
    mended = run(retry_failed=True)
    assert (mended.metrics["judged"], len(endpoint.calls) - paid) == (3, 2)
    assert "retry_failed" not in str(mended)


def test_the_warning_counts_questions_and_names_the_file(cli, tmp_path):
    rows = [f"One question?,good {n},poor,a" for n in range(40)]
    (tmp_path / "mine.csv").write_text("\n".join(["question,response_a,response_b,label", *rows]))
    finished = cli("run", "judge=longer", "data=file", "data.path=mine.csv", "tracker=none")
    assert "rest on 1 question." in finished.err
