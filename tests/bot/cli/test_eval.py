import json
import os
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest
from typer.testing import CliRunner

from remembot.cli import app
from remembot.cli.evaluation.datasets import load
from remembot.cli.evaluation.trial import PROMPT_WITH_FACTS, REMEMBOT, Trial
from remembot_memory.embedding.local import LocalEmbedder

DATA = os.environ.get("REMEMBOT_TEST_DATA")
needs_data = pytest.mark.skipif(not DATA, reason="set REMEMBOT_TEST_DATA to the folder with the evaluation sets")

OWN = {
    "k": 1,
    "facts": [{"id": "lab", "text": "The lab uses zebrafish"}, {"text": "Zoé drives a Škoda"}],
    "turns": [{"id": 7, "text": "We adopted a kitten", "speaker": "Ben", "at": "2026-03-01"}],
    "questions": [
        {"question": "which animal is our experiment on?", "expect": ["lab"], "category": "[work]"},
        {"question": "What did Ben adopt?", "expect": 7},
        {"question": "hello!", "expect": []},
    ],
}
LOCOMO = [
    {
        "conversation": {
            "session_1_date_time": "1:05 pm on 2 March, 2024",
            "session_1": [
                {"speaker": "Ana", "dia_id": "D1:1", "text": "Look!", "blip_caption": "a red kayak"},
                {"speaker": "Ben", "dia_id": "D1:2", "text": "I prefer sailing."},
            ],
            "session_2_date_time": "9:00 am on 9 March, 2024",
        },
        "qa": [
            {"question": "Which boats?", "evidence": ["D1:1; D1:2", "D9:9"], "category": 1},
            {"question": "No such turn?", "evidence": ["D9:9"], "category": 4},
            {"question": "Never said?", "evidence": ["D1:1"], "category": 5},
        ],
        "observation": {"session_1_observation": {"Ana": [["Ana has a kayak.", "D1:1"]]}},
    }
]
PREFEVAL = {
    "food": [{"preference": "I am vegan.", "question": "Where should I have dinner?"}],
    "travel": [{"preference": "I never fly.", "question": "How do I get to Rome?"}],
}


def write(content, name="questions.json", encoding="utf-8"):
    path = Path(name)
    path.write_text(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False), encoding=encoding)
    return path


def run(*arguments):
    return CliRunner().invoke(app, ["eval", *map(str, arguments)])


def test_own_questions_are_scored_beside_the_baselines():
    report = json.loads(run(write(OWN), "--json").stdout)
    assert report["questions"] == {"[work]": 1, "other": 1}
    assert list(report["methods"]) == ["remembot", "keywords only", "dense only", "plain fusion"]
    ours = report["methods"]["remembot"]
    assert (ours["recall"], ours["silence"]) == (1, 1)
    assert ours["tokens"] > 0
    assert ours["median_ms"] > 0


def test_evidence_reaches_the_prompt_by_a_learned_fact_that_cites_it():
    questions = [{"question": "Which pet does the family have?", "expect": 7}]
    content = OWN | {"questions": questions, "learned": [{"text": "The family's pet is a cat", "turns": 7}]}
    in_prompt = json.loads(run(write(content), "--json", "--embedder", "none").stdout)["in_prompt"]
    assert {name: figures["recall"] for name, figures in in_prompt.items()} == {
        "as given": 0,
        "with the learned facts": 1,
    }


def test_with_no_embedder_a_question_that_needs_meaning_is_missed():
    methods = json.loads(run(write(OWN), "--json", "--embedder", "none").stdout)["methods"]
    assert list(methods) == ["remembot", "keywords only"]
    assert methods["remembot"]["by_category"] == {"[work]": 0, "other": 1}


def test_the_table_shows_each_category_and_nothing_is_left_behind(tmp_path):
    shown = run(write(OWN)).stdout
    assert all(label in shown for label in ("recall@1", "[work]", "silence", "tokens", "median ms"))
    assert [path.name for path in tmp_path.iterdir()] == ["questions.json"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert load(write(OWN, encoding=encoding)) == load(write(OWN))


def test_locomo_is_read_with_captions_times_and_only_real_evidence():
    [case] = load(write(LOCOMO)).cases
    assert case.items[0].text == "Look! [photo: a red kayak]"
    assert case.items[1].at.isoformat() == "2024-03-02T13:05:30+00:00"
    assert [(probe.question, probe.expected) for probe in case.probes] == [("Which boats?", {"D1:1", "D1:2"})]


def test_prefeval_takes_its_distractors_from_the_locomo_file_beside_it():
    assert "No locomo" in load(write(PREFEVAL)).note
    write(LOCOMO, "locomo10.json")
    [case] = load(write(PREFEVAL)).cases
    assert [item.text for item in case.items] == ["I am vegan.", "I never fly.", "Ana has a kayak."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ('{"facts": [\n,]}', "line 2"),
        ([1, 2], "not a format that I know"),
        (OWN | {"questions": []}, '"questions": List should have at least 1 item'),
        (OWN | {"fatcs": []}, '"fatcs": Extra inputs'),
        (OWN | {"facts": [{"id": "lab", "text": " "}]}, '"facts", entry 1, "text"'),
        (OWN | {"facts": [{"id": "7", "text": "Twice"}]}, "'7' is used twice"),
        (OWN | {"facts": []}, "question 1 expects 'lab'"),
        (OWN | {"facts": [], "turns": []}, "nothing to search"),
        (OWN | {"turns": [{"id": 7, "text": "Hi", "at": "01/02/2026"}]}, "write it as 2026-03-01"),
        (OWN | {"learned": [{"text": "Ben has a cat", "turns": "lab"}]}, "learned fact 1 cites 'lab'"),
        (OWN | {"questions": OWN["questions"][2:]}, "no recall to measure"),
        ([{"conversation": {}}], "lacks 'qa'"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_fault(content, message):
    result = run(write(content))
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_missing_file_a_legacy_encoding_and_a_missing_embedder_are_reported():
    assert "Cannot read nowhere.json" in run("nowhere.json").stderr
    assert "Save it as UTF-8" in run(write(OWN, encoding="cp1252")).stderr
    assert "not a folder or a preset" in run(write(OWN), "--embedder", "nonsense").stderr


async def recall_on(dataset):
    outcomes = await Trial(dataset, LocalEmbedder()).run(with_baselines=False)
    methods = {outcome.method for outcome in outcomes}
    return {method: fmean(each.recall for each in outcomes if each.method == method) for method in methods}


@needs_data
@pytest.mark.timeout(300)
async def test_locomo_recall_holds():
    dataset = load(Path(DATA) / "locomo-dev.json")
    assert sum(len(case.probes) for case in dataset.cases) == 760
    recall = await recall_on(dataset)
    assert recall[REMEMBOT] >= 0.845
    assert recall[PROMPT_WITH_FACTS] >= 0.91


@needs_data
@pytest.mark.timeout(300)
async def test_preferences_stay_in_the_top_three():
    dataset = load(Path(DATA) / "prefeval-dev.json")
    assert (await recall_on(replace(dataset, cases=dataset.cases[::3])))[REMEMBOT] >= 0.95
