"""Reading the data exports of ChatGPT and Claude. Neither has a published schema, so only needed fields are checked.

The summaries and memory files are Markdown. None says when a thing was said, so they all count as undated.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, TypeAdapter

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Role
from remembot_memory.storage.rows import batches
from remembot_memory.text.intake import admit, storable
from remembot_memory.transfer.format import MESSAGES_PER_ITEM, Conversation, Fact, Message
from remembot_memory.transfer.reading.checks import Skipped, within
from remembot_memory.transfer.reading.listed import Reader, check_count, check_lines
from remembot_memory.transfer.reading.notes import FRONT_MATTER, facts_in_notes

Json = Mapping[str, Any]
Line = tuple[Role, str, Any]
"""A message: who spoke, their words, and the time as the file writes it."""
_ROLES = {"user": Role.PERSON, "human": Role.PERSON, "assistant": Role.BOT}
_SPOKEN = ("text", "multimodal_text")
_UNSPOKEN = ("thinking", "tool_use", "tool_result", "injected_prompt_block")
_OBJECTS = TypeAdapter(list[dict[str, Any]])
_NODES = TypeAdapter(dict[str, dict[str, Any]])
# ChatGPT writes citations, links and names as U+E200, a type, arguments that each follow U+E202, and U+E201.
_SPAN = re.compile("( ?)\ue200([^\ue200\ue201\n]*)\ue201?")
_SPAN_MARK = re.compile("[\ue200-\ue206]")
_LONGEST_ENTITY = 2_000
_ATTACHED = Phrase("as a picture or an attached file")
_NOT_SAID = Phrase("as a tool call, thinking or a hidden instruction")
MEMORY_KEYS = ("conversations_memory", "project_memories", "memory_files")
_WANTED_ZIP = re.compile(r"(?:conversations|memories)-\d{1,4}\.zip")
_MOST_ZIPS_NAMED = 10
_STATED = re.compile(r"^([ \t]*[-*] )\[stated\] ", re.MULTILINE)
_NAME = re.compile(r"^name: *(.{1,60})$", re.MULTILINE)
_LONGEST_PARAGRAPH = 1_500
_LONG_LINE = re.compile(rf"^.{{{_LONGEST_PARAGRAPH},}}", re.MULTILINE)
_PIECE = re.compile(rf".{{1,{_LONGEST_PARAGRAPH}}}(?:[.!?](?= )|。|$)|.{{1,{_LONGEST_PARAGRAPH}}}")


class CleanedMessage(Message):
    written: str
    """The text with ChatGPT's markup, as earlier releases stored it."""


def maker_of(conversation: object) -> str | None:
    """ "ChatGPT" or "Claude", by the keys of a conversation. None for anything else."""
    if not isinstance(conversation, dict):
        return None
    if "mapping" in conversation:
        return "ChatGPT"
    return "Claude" if "chat_messages" in conversation else None


def conversation_items(raw: Any, number: int, skipped: Skipped) -> Iterator[Conversation]:
    if (maker := maker_of(raw)) is None:
        raise Refused(Phrase("It has neither ChatGPT's “mapping” nor Claude's “chat_messages”."))
    at = raw.get("create_time") or raw.get("created_at")
    if private := raw.get("is_do_not_remember") is True:
        skipped.add(Phrase("for learning, as a conversation marked “do not remember” (it can still be searched)"))
    messages = []
    for role, written, said_at in _chatgpt(raw, skipped) if maker == "ChatGPT" else _claude(raw, skipped):
        at = said_at or at
        text = without_markup(written) if maker == "ChatGPT" else written
        said = {"text": text, "role": role, "at": at, "to_learn_from": role is Role.PERSON and not private}
        if storable(text).strip():
            messages.append(Message(**said) if text == written else CleanedMessage(**said, written=admit(written)))
    for some in batches(messages, MESSAGES_PER_ITEM):
        yield Conversation(id=number, last_at=messages[-1].at, messages=tuple(some))


def without_markup(text: str) -> str:
    return _SPAN_MARK.sub("", _SPAN.sub(_shown, text))


def _shown(span: re.Match[str]) -> str:
    """The text to keep for a span of markup. Names and links are kept, and citations and widgets are dropped."""
    words = ""
    match span[2].split("\ue202"):
        case ["entity" | "product_entity", named, *_]:
            words = _name_in(named)
        case ["url", title, address, *_] if address.startswith("http"):
            words = f"{title} ({address})"
        case ["url" | "link_title" | "video", title, *_]:
            words = title
    return span[1] + words if words else ""


def _name_in(entity: str) -> str:
    """The name of an entity, which is written as ["city", "Porto", "in Portugal"] or as the bare name."""
    with suppress(ValueError, RecursionError):
        match json.loads(entity[:_LONGEST_ENTITY]):
            case [_, str(name), *_]:
                return name
    return "" if entity.startswith(("[", "{")) else entity


def _chatgpt(conversation: Json, skipped: Skipped) -> Iterator[Line]:
    nodes = _NODES.validate_python(conversation["mapping"] or {})

    def written(id_: str) -> float:
        at = _object(nodes[id_].get("message")).get("create_time")
        return at if isinstance(at, int | float) else 0

    for node in _branch(nodes, "parent", conversation.get("current_node"), written, skipped):
        message = _object(node.get("message"))
        content, role = _object(message.get("content")), _ROLES.get(str(_object(message.get("author")).get("role")))
        hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        to_a_tool = message.get("recipient") not in (None, "all")
        parts = content.get("parts")
        if role and isinstance(parts, list) and content.get("content_type", "text") in _SPOKEN:
            words = "\n".join(filter(None, map(_chatgpt_words, parts)))
            skipped.add(_NOT_SAID, count=bool(words and (hidden or to_a_tool)))
            pictures = sum(_object(part).get("content_type") == "image_asset_pointer" for part in parts)
            skipped.add(_ATTACHED, count=max(pictures, _length(_object(message.get("metadata")).get("attachments"))))
            yield role, "" if hidden or to_a_tool else words, message.get("create_time")
        elif content and parts != [""]:
            skipped.add(_NOT_SAID)


def _chatgpt_words(part: object) -> str:
    if _object(part).get("content_type") == "audio_transcription":
        part = _object(part).get("text")
    return part if isinstance(part, str) else ""


def _claude(conversation: Json, skipped: Skipped) -> Iterator[Line]:
    """The messages of a Claude conversation. Attachments are left out, as they are not the person's own words."""
    messages: list[Json] = list(_OBJECTS.validate_python(conversation["chat_messages"] or []))
    nodes = {str(message.get("uuid")): message for message in messages}
    # Older exports have no parents, and are one branch.
    if any(str(message.get("parent_message_uuid")) in nodes.keys() - {"None"} for message in messages[:3]):
        leaf = conversation.get("current_leaf_message_uuid")
        messages = _branch(
            nodes, "parent_message_uuid", leaf, lambda id_: str(nodes[id_].get("created_at") or ""), skipped
        )
    for message in messages:
        if role := _ROLES.get(sender := str(message.get("sender")).strip().lower()):
            skipped.add(_ATTACHED, count=max(_length(message.get("attachments")), _length(message.get("files"))))
            yield role, _claude_words(message, skipped), message.get("created_at")
        elif sender not in ("system", "tool"):
            raise Refused(Phrase("The “sender” of a message is neither “human” nor “assistant”."))


def _claude_words(message: Json, skipped: Skipped) -> str:
    """A message's text, from its blocks if it has any. The `text` field also holds thinking and tool placeholders."""
    blocks = message.get("content")
    if isinstance(blocks, list) and blocks:
        texts = [block.get("text") for block in map(_object, blocks) if block.get("type") not in _UNSPOKEN]
        skipped.add(_NOT_SAID, count=len(blocks) - len(texts))
    else:
        texts = [message.get("text")]
    return "\n".join(text for text in texts if isinstance(text, str))


def _branch(
    nodes: Mapping[str, Json], parent: str, leaf: object, written: Callable[[str], Any], skipped: Skipped
) -> list[Json]:
    """The messages from the root to the leaf that was on screen, or else the newest.

    Other branches are edits and retries.
    """
    if not (isinstance(leaf, str) and leaf in nodes):
        parents = {str(node.get(parent)) for node in nodes.values()}
        leaf = max((id_ for id_ in reversed(list(nodes)) if id_ not in parents), key=written, default=None)
    path: dict[str, Json] = {}
    while isinstance(leaf, str) and leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent)
    skipped.add(Phrase("as a message that was edited or answered again"), count=len(nodes) - len(path))
    return list(path.values())[::-1]


def _length(value: object) -> int:
    return len(value) if isinstance(value, list) else 0


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


class MemoryFile(BaseModel):
    path: str
    content: str


class Account(BaseModel):
    conversations_memory: str | None = None
    project_memories: dict[str, str] | None = None
    memory_files: list[MemoryFile] | None = None


def zips_in_manifest(manifest: Mapping[str, Any]) -> str:
    """The names of the zips that a Claude manifest lists, or "" if it is not a manifest.

    Its links give access to the export, so they are never shown.
    """
    if not isinstance(files := manifest.get("data_files"), list):
        return ""
    names = [str(file.get("filename")) for file in files if isinstance(file, dict)]
    wanted = sorted(filter(_WANTED_ZIP.fullmatch, names))[:_MOST_ZIPS_NAMED]
    return " and ".join(wanted or ["conversations-000.zip", "memories-000.zip"])


def facts_in_memories(accounts: Sequence[Any], reader: Reader) -> list[Fact]:
    if accounts[1:]:
        raise Refused(Phrase("It holds the memories of several people. Unzip it, and import only your own."))
    facts: list[Fact] = []
    with within(Phrase("Claude's memories")):
        for text, above, own in _texts(Account.model_validate(accounts[0])) if accounts else ():
            check_lines(text := _tidied(text))
            facts += facts_in_notes(text, reader, markdown=True, above=above, own=own)
            check_count(len(facts))
    return facts


def _texts(account: Account) -> Iterator[tuple[str, tuple[str, ...], bool]]:
    """Each text of an account's memory, with its labels and whether it is about the person."""
    files = [(PurePosixPath(file.path.strip("/")), file.content) for file in account.memory_files or ()]
    check_count(len(files))
    projects = {
        path.parent.name: f"Project {name[1].strip()}"
        for path, content in files
        if path.match("projects/*/index.md") and (name := _NAME.search(content))
    }

    def project(id_: str) -> str:
        """The project's label. Only some exports give its name."""
        return projects.setdefault(id_, f"Claude project {len(projects) + 1}")

    yield account.conversations_memory or "", (), True
    for id_, text in (account.project_memories or {}).items():
        yield text, (project(id_),), False
    for path, content in files:
        folder, subject = path.parts[0] if path.parts[1:] else "", re.sub("[-_]", " ", path.stem)
        labels = (
            ()
            if subject in ("index", "profile", "")
            else (subject.title() if folder == "people" else subject.capitalize(),)
        )
        if folder == "projects" and path.parts[2:]:
            yield content, (project(path.parts[1]), *labels), False
        else:
            yield content, labels, folder != "people"


def _tidied(text: str) -> str:
    """Remove Claude's own markers, and split paragraphs too long for one fact, since nobody can edit an export."""
    text = _STATED.sub(r"\1", FRONT_MATTER.sub("", text))
    return _LONG_LINE.sub(lambda line: "\n\n".join(map(str.strip, _PIECE.findall(line[0]))), text)
