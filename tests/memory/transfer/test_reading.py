import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from remembot_memory.records.errors import Refused
from remembot_memory.transfer.reading import json_stream
from remembot_memory.transfer.reading.listed import Reader
from remembot_memory.transfer.reading.source import open_source
from tests.memory.transfer.samples import LONG_AGO, add_node, chatgpt, claude, conversations, export, zipped

READER = Reader(datetime(2026, 3, 2, tzinfo=UTC), UTC)
FACTS = ["I live in Zürich", "I like tea, not coffee"]
CSV = 'fact,date\nI live in Zürich,2024-03-25\n"I like tea, not coffee",2024-04-02\n'
SKILL = "---\nname: Deploy Site\ndescription: >\n  When the site\n  has changed\n---\n\n# Steps\n1. Build\n"


def read(name, content):
    content = content.encode() if isinstance(content, str) else content
    return list(open_source(io.BytesIO(content), name, READER).items())


def said(content, name="conversations.json"):
    return [(message.role, message.text) for item in read(name, content) for message in item.messages]


def test_chatgpt_gives_the_branch_that_was_on_screen_with_its_dates():
    chat = chatgpt("I live in Oslo", "Nice")
    add_node(chat["mapping"], "root", "user", "I live in Rome", LONG_AGO + timedelta(days=1))
    [conversation] = read("conversations.json", conversations(chat))
    assert [(m.text, m.at) for m in conversation.messages] == [
        ("I live in Oslo", LONG_AGO),
        ("Nice", LONG_AGO + timedelta(minutes=1)),
    ]
    assert said(conversations(chat | {"current_node": None})) == [("person", "I live in Rome")]


def test_chatgpts_tools_thoughts_and_hidden_messages_are_left_out():
    chat = chatgpt("hello")
    picture = [
        {"content_type": "image_asset_pointer"},
        "my cat",
        {"content_type": "audio_transcription", "text": "Tom"},
    ]
    for role, fields in [
        ("system", {}),
        ("tool", {}),
        ("assistant", {"recipient": "python"}),
        ("assistant", {"content": {"content_type": "thoughts", "thoughts": []}}),
        ("user", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("user", {"content": {"content_type": "multimodal_text", "parts": picture}, "create_time": None}),
    ]:
        chat["current_node"] = add_node(chat["mapping"], chat["current_node"], role, "unseen", **fields)
    assert said(conversations(chat)) == [("person", "hello"), ("person", "my cat\nTom")]


def test_a_tree_that_loops_is_read_once():
    chat = chatgpt("one", "two")
    chat["mapping"]["root"]["parent"] = chat["current_node"]
    assert len(said(conversations(chat))) == 2


def test_claude_gives_the_newest_branch_without_thinking():
    chat = claude("question", "first try", "unused", "second try")
    question, first, _, second = chat["chat_messages"]
    question["parent_message_uuid"] = "00000000-0000-4000-8000-000000000000"
    first["parent_message_uuid"] = second["parent_message_uuid"] = question["uuid"]
    second["content"].insert(0, {"type": "thinking", "thinking": "hmm"})
    chat["chat_messages"] = [question, first, second]
    assert said(conversations(chat)) == [("person", "question"), ("bot", "second try")]
    assert len(said(conversations(claude("older", "exports", "are", "flat")))) == 4


def test_a_zip_gives_its_numbered_files_and_nothing_else():
    files = {f"export/conversations-00{n}.json": conversations(chatgpt(f"part {n}")) for n in (1, 0)}
    files |= {"__MACOSX/._conversations.json": b"\0", "chat.html": "<html>", "../user.json": "{}"}
    assert said(zipped(files), "export.zip") == [("person", "part 0"), ("person", "part 1")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_json_is_read_in_any_unicode_encoding(encoding):
    assert said(json.dumps([claude("Zürich")], ensure_ascii=False).encode(encoding)) == [("person", "Zürich")]


def test_half_an_emoji_is_survived_wherever_a_chunk_ends(monkeypatch):
    monkeypatch.setattr(json_stream, "CHUNK_BYTES", 7)
    text = "x" * 5_000 + " 😀 \\ude00 \ude00 \ud83d." * 7
    assert said(conversations(claude(text))) == [("person", text.replace("\ude00", "?").replace("\ud83d", "?"))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("facts.txt", "I live in Zürich\nI like tea, not coffee"),
        ("facts.txt", "My facts\r\n\r\nI live in Zürich\r\n\r\nI like tea, not coffee\r\n".encode("utf-16")),
        ("facts.txt", "Some things\n1. I live in Zürich\n2. I like tea, not coffee".encode("cp1252")),
        ("USER.md", "I live in Zürich\n§\nI like tea, not coffee\n"),
        ("facts.txt", "```text\nI live in Zürich\nI like tea, not coffee\n```\n"),
        ("USER.md", "I live in Zürich § I like tea, not coffee"),
        (
            "MEMORY.md",
            "\ufeff# Memory\n<!-- a hint -->\n## Notes\n- I live in\n  Zürich\n* I like **tea**, not coffee",
        ),
        (
            "MEMORY.md",
            "---\ntitle: x\n---\n_Fill this in._\n- **Name:**\n- I live in Zürich\n\nI like tea,\nnot coffee",
        ),
        ("facts.csv", "fact\nI live in Zürich\nI like tea, not coffee"),
        ("facts.csv", "I live in Zürich\nI like tea, not coffee"),
        ("notes.zip", zipped({"a/MEMORY.md": "- I live in Zürich", "a/USER.md": "- I like tea, not coffee"})),
    ],
)
def test_a_list_gives_the_same_facts_however_it_was_saved(name, content):
    assert [fact.text for fact in read(name, content)] == FACTS


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-16"),
        "sep=;\nMy facts;\n;\n Date ;FACT\n25.03.2024;I live in Zürich\n\n02.04.24;I like tea, not coffee;;\n",
        "text\tcreated_at\nI live in Zürich\t3/25/2024\nI like tea, not coffee\t4/2/2024",
        "fact;date\nI live in Zürich;25/03/2024\nI like tea, not coffee;02/04/2024",
        "fact;date\nI live in Zürich;Monday, March 25th, 2024\nI like tea, not coffee;2-Apr-24",
        "fact;date\nI live in Zürich;45376\nI like tea, not coffee;2024-04-02T00:00:00Z",
        "2024-03-25;I live in Zürich\n2024-04-02;I like tea, not coffee",
    ],
)
def test_a_table_gives_the_same_facts_and_dates_however_it_was_saved(content):
    days = [datetime(2024, 3, 25, tzinfo=UTC), datetime(2024, 4, 2, tzinfo=UTC)]
    assert [(fact.text, fact.at) for fact in read("facts.csv", content)] == list(zip(FACTS, days, strict=True))


def test_a_table_may_give_kind_importance_pin_and_project():
    [fact] = read("facts.csv", "fact,kind,importance,pinned,project\nTabs,Convention,8.0,yes,Site")
    assert (fact.kind, fact.importance, fact.pinned, fact.project) == ("convention", 8, True, "Site")


def test_notes_take_dates_and_labels_from_what_is_above_them():
    facts = read("MEMORY.md", "## 2024-03-25\n- Pets:\n  - a cat\n- [2024-04-02] - I ran")
    assert [(fact.text, fact.at.day) for fact in facts] == [
        ("2024-03-25: Pets: a cat", 25),
        ("2024-03-25: 2024-04-02: I ran", 2),
    ]


def test_a_skill_is_read_from_its_front_matter():
    [skill] = read("SKILL.md", SKILL)
    assert (skill.name, skill.text, skill.body) == ("deploy-site", "When the site has changed", "# Steps\n1. Build")
    assert read("x.md", "---\nname: a\ndescription: Use when: asked\n---\nGo")[0].text == "Use when: asked"


def test_an_export_whose_keys_were_sorted_is_read_in_the_formats_order():
    document = json.loads(export(facts=[{"text": "A"}], conversations=[{"id": 1}], projects=[{"name": "P"}]))
    items = read("x.json", json.dumps(document, sort_keys=True))
    assert [type(item).__name__ for item in items] == ["Project", "Fact", "Conversation"]


BAD = {
    "empty": ("a.txt", b""),
    "not text": ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    "cut short": ("a.json", conversations(chatgpt("hi"))[:-9]),
    "not valid JSON": ("a.json", b"[{]"),
    "not an export": ("a.json", b'{"a": 1}'),
    "nested more than": ("a.json", b"[" * 100_000),
    "Conversation 2": ("a.json", conversations(chatgpt("hi"), {"mapping": 5})),
    "Update Remembot": ("a.json", export(version=2)),
    "Entry 1 of “facts”, importance": ("a.json", export(facts=[{"text": "A", "importance": 11}])),
    "nothing that is forgotten": ("a.json", export(facts=[{"text": "A", "state": "forgotten"}])),
    "Line 2: The date 01/02/2024 could": ("a.csv", "fact,date\nA,01/02/2024"),
    "Line 2: I can't read its date": ("a.csv", "fact,date\nA,2024-02-30"),
    "Line 2: It has more cells": ("a.csv", "date,fact\n2024-02-03,tea, not coffee"),
    "Line 2: A quotation mark": ("a.csv", 'fact,date\n"A,2024-02-03\nB,2024-02-03'),
    "Add a header row": ("a.csv", "Ana,Berlin\nBen,Rome"),
    "Line 2: That fact has 2,001": ("a.txt", "I am here\n" + "a" * 2_001),
    "limit of 10,000 facts": ("a.txt", "I am here\n" * 10_001),
    "no description": ("SKILL.md", "---\nname: a\n---\nGo"),
    "web page": ("chat.html", "<!DOCTYPE html>"),
    "damaged": ("a.zip", zipped({"conversations.json": "[]"})[:-30]),
    "spreadsheet": ("a.xlsx", zipped({"[Content_Types].xml": ""})),
    "times its size": ("a.zip", zipped({"conversations.json": b" " * 6_000_000})),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_cause(cause):
    with pytest.raises(Refused, match=cause):
        read(*BAD[cause])


def test_one_huge_entry_is_refused_before_it_is_all_read(monkeypatch):
    monkeypatch.setattr(json_stream, "LARGEST_ITEM", 500_000)
    file = io.BytesIO(conversations(claude("word " * 300_000)))
    with pytest.raises(Refused, match="One entry"):
        open_source(file, "conversations.json", READER)
    assert file.tell() < 1_000_000
