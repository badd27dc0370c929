"""How v2/ was made. It needs commit f0839e2, and its output is not to be made again by a later one.

    git worktree add --detach RELEASE f0839e2
    PYTHONPATH=RELEASE/src:RELEASE/tests:tests python -m released.make_v2 RELEASE

The texts, labels and votes are made up, and a script on loopback stands in for every model.
"""

import csv
import io
import json
import os
import random
import re
import shutil
import zlib
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from released import cases_v2 as cases
from released import make as v1
from released.cases import read_lines, words
from released.make import RELEASE, command, run, write

import widedeep
from support.endpoint import Endpoint
from support.fastchat import write_rows
from widedeep.cli.main import main
from widedeep.models.cache import ReplyCache
from widedeep.models.transport import Transport

V2 = Path(__file__).resolve().with_name("v2")
EXPERIMENT = """# @package _global_
defaults:
  - override /data: file
  - override /roles: fixed
data: {{path: {path}}}
judge: {{scale: {scale}}}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      judge.depth: 1,2
"""


def model(call):
    """Version 1's, and grades on the scales that it lacked."""
    asked = "\n".join(message["content"] for message in call.body["messages"])
    answer = re.search(r"<answer>\n(.*?)</answer>", call.prompt, re.DOTALL)
    if call.wants_roles or not answer:
        return v1.model(call)
    # Repeated grades differ only in their seed.
    noise = random.Random(zlib.crc32(f"{call.body.get('seed')}{asked}".encode()))
    grade = noise.randint(1, 3) + 2 * bool(re.search("good|很好", answer[1]))
    if "[[PASS]]" in call.prompt:
        return f"So.\n[[{'PASS' if grade > 2 else 'FAIL'}]]"
    return f"So.\nRating: [[{grade}]]"


def texts(n):
    """A question, its better response and its worse one. No text comes twice."""
    if n % 4 == 3:
        return f"{n}加一是几？", f"很好，是{n + 1}。", f"我想大概是{n}吧，不一定。"
    worse = f"It may be {n}, or thereabouts." if n % 3 else f"{n}."
    return f"What follows {n}?", f"A good {n + 1}.", worse


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        table = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


def write_inputs():
    v1.write_inputs()
    shutil.rmtree("bench")
    for unused in ("tickets.jsonl", "conversations.jsonl", "numbered.csv"):
        Path(unused).unlink()
    for unused in Path("prompts").glob("*.zh.j2"):
        unused.unlink()
    pairs, ratings, checks, candidates = [], [], [], []
    for n in range(12):
        question, better, worse = texts(n)
        row = {"id": f"q{n}", "question": question}
        a, b, label = (better, worse, "a") if n % 2 else (worse, better, "b")
        pairs.append(
            row
            | {"response_a": a, "response_b": b, "label": "tie" if n == 4 else label}
            | {"model_a": "old", "model_b": "new", "source": ("shop", "bank")[n // 6]}
        )
        ratings.append(row | {"response": a, "label": (4 if n % 2 else 1) + (n % 3 == 0)})
        checks.append(row | {"response": a, "label": "pass" if n % 2 else "fail"})
        responses = [worse, f"{n + 2}!"]
        responses.insert(n % 3, better)
        scores = [int(response == better) for response in responses]
        candidates.append(row | {"responses": responses, "scores": scores})
    write_csv("pairs.csv", pairs)
    write_csv("checks.csv", checks[:6])
    write_rows(Path("ratings.jsonl"), ratings)
    write_rows(Path("candidates.jsonl"), candidates[:4])
    write("criteria.yaml", "criteria:\n  truth: It is true.\n  tone: It is kind.\n")
    write("experiments/on_pairs.yaml", EXPERIMENT.format(path="pairs.csv", scale="1-10"))
    write("experiments/on_ratings.yaml", EXPERIMENT.format(path="ratings.jsonl", scale="1-5"))


def judged(line):
    """What a replay prints, and the keys of the replies that it reads."""
    run(line)
    keys, get = set(), ReplyCache.get

    def noting(cache, key, recent=False):
        if reply := get(cache, key, recent):
            keys.add(key)
        return reply

    with patch.object(ReplyCache, "get", noting):
        printed = command(words(line))
    return {"keys": sorted(keys), "printed": printed}


def reading(line):
    with redirect_stdout(io.StringIO()) as out:
        status = main([*line.split(), "--json"])
    assert out.getvalue(), line
    return {"status": status, "printed": json.loads(out.getvalue())}


def exported(folder):
    printed = command(["data", "export", folder, "out.jsonl", "--overwrite", "--json"])
    return {"printed": printed, "rows": read_lines("out.jsonl")}


def record():
    runs = {name: judged(line) for name, line in cases.JUDGED.items()}
    Path("panels").mkdir()
    panels = {
        name: command(cases.recommending(runs[name]["printed"]["run"], f"panels/{name}.json"))
        for name in cases.FITTED
    }
    runs |= {name: judged(line) for name, line in cases.RUNS.items() if name not in runs}
    paths = {name: made["printed"]["run"] for name, made in runs.items()}
    exports = {name: exported(folder) for name, folder in paths.items()}
    sweeps = {}
    for name, line in cases.SWEEPS.items():
        sweeps[name] = judged(line)
        command(words(line, "paper --track-only"))
        paths[name] = str(next(Path("runs").glob(f"{name}-*.json")))
    plans = {
        name: {
            "cached": command(words(line, "plan")),
            "fresh": command(["plan", *line.split(), "cache_dir=empty", "--json"]),
        }
        for name, line in cases.PLANS.items()
    }
    readings = {name: reading(line.format(**paths)) for name, line in cases.READINGS.items()}
    return {
        "paths": paths,
        "runs": runs,
        "sweeps": sweeps,
        "plans": plans,
        "recommend": panels,
        "readings": readings,
        "exports": exports,
        "label": v1.label(),
    }


def make():
    assert Path(widedeep.__file__).is_relative_to(RELEASE)
    shutil.rmtree(V2, ignore_errors=True)
    V2.mkdir()
    os.chdir(V2)
    write_inputs()
    with Endpoint(model) as endpoint:
        # Every model is served from here, and keeps its own name and address in the cache key.
        async def to_loopback(llm):
            return Transport(llm, endpoint.url, "")

        widedeep.Model.connect = to_loopback
        recorded = record()
    # As files, these would keep the run folders' texts out of git.
    recorded["gitignores"] = {
        file.as_posix(): file.read_text() for file in sorted(Path("runs").glob("*/.gitignore"))
    }
    text = json.dumps(recorded, ensure_ascii=False, separators=(",", ":"))
    write("expected.json", text.replace(f"{V2}/", "") + "\n")
    segments = sorted(Path("cache").glob("*.jsonl"))
    segments[0].write_bytes(b"".join(segment.read_bytes() for segment in segments))
    unused = ("**/.*", "**/*.png", "*.html", "out.jsonl", "preferences.jsonl", "new_job", "empty")
    for pattern in (*unused, "votes.csv", "runs/run-*.json"):
        segments += Path().glob(pattern)
    for file in segments[1:]:
        shutil.rmtree(file) if file.is_dir() else file.unlink(missing_ok=True)


if __name__ == "__main__":
    make()
