"""The manual's tables match the code, its links lead somewhere, and its example of a channel runs."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from docs.generate_tables import TABLES, regenerated
from tests.chat import Chat

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """The anchors that GitHub makes from the page's headings."""
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link or image within the repository: as written, its file, and its anchor."""
    for token in tokens_of(page):
        for child in token.children or ():
            link = child.attrs.get("href") or child.attrs.get("src")
            if link and not (parts := urlsplit(link)).scheme:
                yield link, (page.parent / unquote(parts.path or page.name)).resolve(), unquote(parts.fragment)


def broken_links(page):
    return [
        link
        for link, file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]


@pytest.mark.parametrize("page", TABLES, ids=lambda page: page.name)
def test_a_generated_table_matches_the_code(page):
    assert page.read_text(encoding="utf-8") == regenerated(page), "Run: uv run python docs/generate_tables.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_and_anchor_exists(page):
    assert broken_links(page) == []


def test_a_missing_file_or_anchor_counts_as_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A fact's `life`\n\n[a](#a-facts-life) [b](page.md#death) [c](gone.md) ![d](gone.png)")
    assert broken_links(page) == ["page.md#death", "gone.md", "gone.png"]


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {file for _, file, _ in links_of(PAGES[0])} == set()


def test_every_page_that_the_code_or_config_names_exists():
    files = [file for folder in ("adapters", "bot", "memory") for file in (ROOT / folder).rglob("*.py")]
    files += [file for file in (ROOT / "config").iterdir() if file.is_file()]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


async def test_the_example_channel_is_answered_from_memory(location, clock, tmp_path, monkeypatch, capsys):
    [source] = [
        token.content
        for token in tokens_of(ROOT / "docs" / "architecture.md")
        if token.info == "python" and "class FileChannel" in token.content
    ]
    example = {}
    exec(source, example)
    messages = tmp_path / "messages.txt"
    messages.write_text("Remember that my bike is green\nWhat colour is my bike?\n")
    monkeypatch.setenv("MESSAGES_FILE", str(messages))
    async with Chat(location, clock, embedder="none") as chat:
        channel = example["create"](chat.app.services.settings)
        chat.app.add(channel)
        await channel.run(chat.app.pipeline)
    assert re.search(r"• .*bike is green", capsys.readouterr().out)
