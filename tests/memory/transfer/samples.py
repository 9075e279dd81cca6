"""Files as other programs write them."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

LONG_AGO = datetime(2023, 5, 1, 9, tzinfo=UTC)


def chatgpt(*lines, at=LONG_AGO):
    """One conversation, in which the person and the assistant take turns."""
    mapping = {"root": {"id": "root", "message": None, "parent": None, "children": []}}
    parent = "root"
    for number, text in enumerate(lines):
        role = "assistant" if number % 2 else "user"
        parent = add_node(mapping, parent, role, text, at + timedelta(minutes=number))
    return {"title": "Chat", "create_time": at.timestamp(), "mapping": mapping, "current_node": parent}


def add_node(mapping, parent, role, text, at=LONG_AGO, **fields):
    id_ = f"node-{len(mapping)}"
    content = {"content_type": "text", "parts": [text]}
    message = {"id": id_, "author": {"role": role}, "create_time": at.timestamp(), "content": content} | fields
    mapping[id_] = {"id": id_, "message": message, "parent": parent, "children": []}
    mapping[parent]["children"].append(id_)
    return id_


def claude(*lines, at=LONG_AGO):
    messages = [
        {
            "uuid": f"m{number}",
            "sender": "assistant" if number % 2 else "human",
            "text": text,
            "content": [{"type": "text", "text": text}],
            "created_at": f"{at + timedelta(minutes=number):%Y-%m-%dT%H:%M:%S.%fZ}",
            "attachments": [],
        }
        for number, text in enumerate(lines)
    ]
    return {"uuid": "c", "name": "Chat", "created_at": at.isoformat(), "chat_messages": messages}


def claude_memories(summary="", projects=None, files=None):
    """The object in memories/ACCOUNT.json. The older memories.json is a list of one."""
    kept = [
        {"path": path, "content": content, "updated_at": "2026-02-01T10:00:00.000000+00:00"}
        for path, content in (files or {}).items()
    ]
    return {
        "conversations_memory": summary,
        "project_memories": projects or {},
        "memory_files": kept,
        "account_uuid": "a",
    }


def conversations(*each):
    return json.dumps(each).encode()


def export(**sections):
    return json.dumps({"format": "remembot-export", "version": 1, **sections}).encode()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
