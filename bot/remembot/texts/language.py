"""The language that the bot is speaking, and putting messages into it.

`_` and `ngettext` translate at once. A `Phrase` stays English until it is given to `_`, so it is for constants, for
errors, and for whatever a model or a log may read too. Each language is one file in `locales`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from string import Formatter

from babel import Locale
from babel.lists import format_list
from babel.numbers import format_decimal

from remembot_memory.records.phrase import Phrase, message_of

ENGLISH = "en"
LOCALES = Path(__file__).with_name("locales")
LANGUAGES = (ENGLISH, *sorted(path.stem for path in LOCALES.glob("*.po")))
_NUMBER_PATTERNS = {",": "#,##0", ",.1f": "#,##0.0", ",.2f": "#,##0.00"}
_current = ContextVar("language", default=ENGLISH)


def current_language() -> str:
    return _current.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Use one of LANGUAGES inside this block, and in the tasks that it starts."""
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def choose_language(*tags: str | None) -> str:
    """Return the language for the first tag that is given, such as "es" for "es-419". English if we lack it."""
    code = next(filter(None, tags), ENGLISH).partition("-")[0].lower()
    return code if code in LANGUAGES else ENGLISH


def language_name(language: str, in_language: str | None = None) -> str:
    """Return a language's name, by default in that language itself."""
    return Locale.parse(in_language or language).languages.get(language) or language


def _(message: str, /, **values: object) -> str:
    """Translate a template or a Phrase, and fill in its values. A value that is a Phrase is translated too."""
    if isinstance(message, Phrase):
        values, message = {**message.values, **values}, message.template
    if (language := _current.get()) == ENGLISH:
        return message.format_map(values) if values else message
    return _fill(message and _catalogue(language).gettext(message), values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translate a template whose wording depends on a number, which it names as `{count}`."""
    if (language := _current.get()) == ENGLISH:
        return (singular if count == 1 else plural).format(count=count, **values)
    return _fill(_catalogue(language).ngettext(singular, plural, count), {"count": count, **values})


def reason(error: BaseException) -> str:
    """Return an error's message in the current language."""
    message = message_of(error)
    return _(message) if isinstance(message, Phrase) else message


def listing(items: list[str]) -> str:
    """Join items as in "a, b and c"."""
    return format_list(items, locale=_locale_for_lists())


def alternatives(items: list[str]) -> str:
    """Join items as in "a, b or c"."""
    return format_list(items, "or", locale=_locale_for_lists())


def _locale_for_lists() -> str:
    # British English has no comma before "and".
    return "en_GB" if _current.get() == ENGLISH else _current.get()


def numeral(number: int) -> str:
    """Write a number with the language's separator of thousands."""
    return _Localised().format_field(number, ",")


@cache
def translations_of(*messages: str) -> dict[str, dict[str, str]]:
    """Translate the Phrases among these into each language but English, for a platform's menu.

    The catalogues are not kept, so a bot that nobody speaks to in a language never holds it in memory.
    """
    phrases, found = [each for each in messages if isinstance(each, Phrase)], {}
    for language in LANGUAGES[1:] if phrases else ():
        catalogue = _read(language)
        with speaking(language):
            found[language] = {str(each): _fill(catalogue.gettext(each.template), each.values) for each in phrases}
    return found


class _Localised(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, Phrase):
            return _(value)
        if format_spec in _NUMBER_PATTERNS:
            return format_decimal(str(value), _NUMBER_PATTERNS[format_spec], locale=_current.get())
        return format(value, format_spec)


def _fill(template: str, values: Mapping[str, object]) -> str:
    return _Localised().vformat(template, (), values) if values else template


def _read(language: str) -> NullTranslations:
    """Compile a .po file in memory, so that there is no .mo file to build or to fall out of date."""
    from babel.messages import mofile, pofile  # English never needs these.

    compiled = BytesIO()
    with (LOCALES / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)


_catalogue = cache(_read)
