import json

import pytest

from remembot_memory.records.types import Kind, Mention

SAID = "Priya handles the budget section"


@pytest.mark.parametrize(
    "labels",
    [
        {},
        {"kind": "gossip", "importance": "9", "applies_to": 3, "names": "Priya"},
        {"kind": None, "importance": 7.5, "applies_to": None, "names": None, "mood": "calm"},
    ],
)
async def test_a_proposal_with_missing_or_bad_labels_is_kept_without_them(learn, scripted, labels):
    model = scripted({"facts": [{"quote": SAID, "text": SAID, **labels}], "summary": None})
    [statement] = (await learn(SAID, model=model)).statements
    assert (statement.text, statement.kind, statement.importance, len(model.calls)) == (SAID, Kind.NOTE, 5, 1)


async def test_a_bad_name_does_not_cost_the_good_one_beside_it(learn, scripted):
    names = ["Priya", {"type": "pet"}, {"name": "Priya", "type": "person"}]
    model = scripted({"facts": [{"quote": SAID, "text": SAID, "names": names}]})
    [statement] = (await learn(SAID, model=model)).statements
    assert statement.mentions == (Mention("Priya", "person"),)


async def test_the_schema_requires_every_field_and_holds_nothing_that_the_model_does_not_need(learn, scripted):
    model = scripted({"facts": []})
    await learn(SAID, model=model)
    schema = model.calls[0]["schema"]
    fact = schema["properties"]["facts"]["items"]

    assert fact["required"] == ["quote", "text", "kind", "importance", "applies_to", "names"]
    assert fact["properties"]["kind"] == {"type": "string", "enum": list(Kind)}
    assert fact["properties"]["importance"] == {"type": "integer"}
    assert json.dumps(schema).count('"additionalProperties": false') == 3
