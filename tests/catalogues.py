"""Find the messages in the source, and bring the catalogues up to date with them.

`python -m tests.catalogues` updates every language. `python -m tests.catalogues fr` starts French too.
"""

import ast
import json
import re
import sys
from functools import cache
from pathlib import Path

from babel.messages import Catalog
from babel.messages.pofile import read_po, write_po

from remembot.texts.language import LANGUAGES, LOCALES

ROOT = Path(__file__).parents[1]
MARKERS = {"_": 1, "Phrase": 1, "ngettext": 2}
"""The calls that hold a message, and how many of their arguments it takes."""
SCRIPTS = ROOT / "adapters/remembot_adapters/web/assets"
_STRING = r'"(?:[^"\\]|\\.)*"'
SCRIPT_CALL = re.compile(rf"\b(_|phrase|ngettext|pgettext|counted)\(\s*({_STRING}|[`'])(?:,\s*({_STRING}))?")


def messages_in(source):
    """Babel's own extractor misses a call that is nested in another one's values."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        forms = call.args[: MARKERS.get(getattr(call.func, "id", ""), 0)]
        assert not any(isinstance(form, ast.JoinedStr) for form in forms), f"Use placeholders: {ast.unparse(call)}"
        if forms and all(isinstance(form, ast.Constant) for form in forms):
            yield (forms[0].value, forms[1].value) if forms[1:] else forms[0].value


def messages_in_script(source):
    """Each message with its context. Babel's JavaScript extractor misses nested calls too, and says nothing."""
    for marker, first, second in SCRIPT_CALL.findall(source):
        assert first[0] == '"', f"Write the message of {marker}() in double quotes, with placeholders."
        if marker == "pgettext":
            yield json.loads(second), json.loads(first)
        elif marker == "counted":
            yield (json.loads(first), json.loads(first)), "beside a number"
        else:
            yield (json.loads(first), json.loads(second)) if marker == "ngettext" else json.loads(first), None


@cache
def in_the_source():
    found = Catalog()
    for path in sorted(path for package in ("bot", "adapters", "memory") for path in (ROOT / package).rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        if "import Phrase" in source or "texts.language" in source:
            for message in messages_in(source):
                found.add(message, locations=[(path.relative_to(ROOT).as_posix(), None)])
    for path in sorted(SCRIPTS.rglob("*.js")):
        for message, context in messages_in_script(path.read_text(encoding="utf-8")):
            found.add(message, locations=[(path.relative_to(ROOT).as_posix(), None)], context=context)
    return found


@cache
def read(language):
    with (LOCALES / f"{language}.po").open("rb") as file:
        return read_po(file)


def could_be_a_label(english):
    return len(english) <= 40 and not english.endswith((".", ":"))


def update(language):
    """Add the new messages, and drop those that are gone. One that was reworded keeps its translation, as fuzzy."""
    catalogue = read(language) if language in LANGUAGES else Catalog(language, header_comment="#", fuzzy=False)
    catalogue.update(in_the_source(), update_creation_date=False)
    with (LOCALES / f"{language}.po").open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True, include_lineno=False)


if __name__ == "__main__":
    for each in dict.fromkeys([*LANGUAGES[1:], *sys.argv[1:]]):
        update(each)
