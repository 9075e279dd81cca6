"""Check the operator's folders of documents, by reading every file as the bot would."""

import asyncio
from pathlib import Path

from remembot.app.document_folder import list_folder
from remembot.channels.findings import Finding, failed, fine, note
from remembot.cli.counts import count
from remembot.settings.schema import Settings
from remembot.texts.language import listing
from remembot_memory.records.errors import Refused
from remembot_memory.view import MOST_PASSAGES, read_document


async def check_documents(settings: Settings) -> list[Finding]:
    findings = []
    for folder in dict.fromkeys(settings.document_folders.values()):
        places = [place for place, theirs in settings.document_folders.items() if theirs == folder]
        findings += await _check_folder(folder, listing(places))
    return findings


async def _check_folder(folder: Path, places: str) -> list[Finding]:
    found = await asyncio.to_thread(list_folder, folder)
    findings, passages = [], []
    for name, file in found.files.items():
        try:
            read = await read_document(name, await asyncio.to_thread(file.read))
        except Refused as error:
            found.problems[file.path] = str(error)
            continue
        passages.append(len(read.parts))
        if read.secrets:
            findings.append(
                note(f"{file.path} seems to hold a secret ({listing(list(read.secrets))}). It is left out.")
            )
    findings += [failed(f"{path} is not read: {why}") for path, why in found.problems.items()]
    if sum(passages) > MOST_PASSAGES:
        findings.append(failed(f"{folder} has {sum(passages):,} passages, and {MOST_PASSAGES:,} fit. Remove a file."))
    if passages:
        return [fine(f"{folder} has {count(len(passages), 'document')} for {places}."), *findings]
    return findings or [note(f"{folder} has no .md, .txt, .rst or .pdf file for {places}.")]
