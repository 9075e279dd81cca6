"""The dashboard's own routes for its language: which one, choosing another, and its messages."""

import asyncio
import re
from contextlib import suppress
from functools import cache
from gettext import c2py

from babel import Locale
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from remembot.actions.settings import set_language
from remembot.texts.language import ENGLISH, LANGUAGES, LOCALES, alternatives, choose_language, language_name
from remembot_adapters.web.api.callers import Asking, signed_in
from remembot_memory.records.audience import Person
from remembot_memory.records.errors import NotFound, Refused, StorageError

# The page also translates the engine's names for things, such as the kinds of fact.
_FILES_OF_THE_PAGE = (".js", "texts/names.py")
_ONE_OF_EACH_PLURAL = (*range(200), 1_000_000)

router = APIRouter(prefix="/session", include_in_schema=False)


class Languages(BaseModel):
    current: str
    signed_in: bool
    chosen: str | None
    names: dict[str, str]


class LanguageChoice(BaseModel, extra="forbid"):
    language: str | None


def language_of_browser(request: Request) -> str:
    """The first of the browser's languages that we have. Browsers list them in the order of preference."""
    codes = (re.split("[-;]", tag)[0].strip().lower() for tag in request.headers.get("accept-language", "").split(","))
    return next((code for code in codes if code in LANGUAGES), ENGLISH)


@router.get("/language")
async def get_language(request: Request) -> Languages:
    """The person's choice, or else their app's language, or else the browser's. The signed-out page asks too."""
    person, known = Person(), False
    with suppress(HTTPException, NotFound, StorageError):  # The page's next request says what is wrong.
        person, known = (await signed_in(request)).viewer.person, True
    return Languages(
        current=choose_language(person.language, person.app_language, language_of_browser(request)),
        signed_in=known,
        chosen=person.language,
        names={language: language_name(language) for language in LANGUAGES},
    )


@router.put("/language", status_code=204)
async def choose(caller: Asking, choice: LanguageChoice) -> None:
    if choice.language not in (None, *LANGUAGES):
        raise Refused(f"Give `language` as {alternatives([*LANGUAGES, 'null'])}.")
    await set_language(caller, choice.language)


@router.get("/messages/{language}")
async def get_messages(language: str) -> dict[str, str | dict[str, str]]:
    if language not in LANGUAGES:
        raise NotFound(f"The languages are {', '.join(LANGUAGES)}.")
    return {} if language == ENGLISH else await asyncio.to_thread(messages_of_the_page, language)


@cache
def messages_of_the_page(language: str) -> dict[str, str | dict[str, str]]:
    """The translations that the scripts use. A plural's forms go by CLDR category, so that the page runs no formula."""
    from babel.messages.pofile import read_po  # English never needs it.

    with (LOCALES / f"{language}.po").open("rb") as file:
        catalogue = read_po(file)
    position, category = c2py(catalogue.plural_expr), Locale.parse(language).plural_form
    positions = {category(number): position(number) for number in _ONE_OF_EACH_PLURAL}
    found: dict[str, str | dict[str, str]] = {}
    for message in catalogue:
        if message.fuzzy or not any(path.endswith(_FILES_OF_THE_PAGE) for path, _line in message.locations):
            continue
        english, text = message.id, message.string
        key = english if isinstance(english, str) else english[0]
        if text and all(text):
            forms = text if isinstance(text, str) else {name: text[at] for name, at in positions.items()}
            found[f"{message.context}\x04{key}" if message.context else key] = forms
    return found
