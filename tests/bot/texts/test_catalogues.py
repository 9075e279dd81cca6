"""Each catalogue holds exactly the source's messages, in a form that can be filled in and sent."""

import re
from datetime import UTC, datetime
from string import Formatter

import pytest

from remembot.commands import COMMANDS, MENU
from remembot.texts.language import LANGUAGES, _, speaking
from remembot_adapters.discord import asking
from remembot_adapters.discord.menu import ASK_ABOUT_THIS, DESCRIPTION_LIMIT, REMEMBER_THIS
from tests import catalogues

pytestmark = pytest.mark.parametrize("language", LANGUAGES[1:])
LONGEST_BUTTON = 80
"""Discord's limit. Telegram has none."""


def translations(language):
    """Each English form with its translation. A plural's forms are all compared with the English plural."""
    for message in catalogues.read(language):
        if message.pluralizable:
            yield from ((message.id[1], form) for form in message.string)
        elif message.id:
            yield message.id, message.string


def placeholders(template):
    return {name: spec for _text, name, spec, _conversion in Formatter().parse(template) if name is not None}


def commands(text):
    return set(re.findall(r"(?<![\w.~}])/([a-z]+)", text)) & set(COMMANDS)


def test_no_message_is_missing_or_stale(language):
    wanted, held = (
        {(each.id, each.context) for each in found if each.id}
        for found in (catalogues.in_the_source(), catalogues.read(language))
    )
    assert (wanted - held, held - wanted) == (set(), set()), "Run `python -m tests.catalogues`."
    assert [english for english, translated in translations(language) if not translated] == []
    assert [message.id for message in catalogues.read(language) if message.id and message.fuzzy] == []


def test_a_translation_has_the_same_placeholders_commands_and_markup(language):
    def parts(text):
        return placeholders(text).keys(), text.count("**"), text.count("`") % 2

    differing = [(english, other) for english, other in translations(language) if parts(english) != parts(other)]
    assert differing == []
    assert [other for english, other in translations(language) if commands(english) - commands(other)] == []
    links = [(english, other) for english, other in translations(language) if "[" in english]
    assert [other for english, other in links if english.count("[") != other.count("[")] == []


def test_every_translation_can_be_filled_in(language):
    for english, translated in translations(language):
        values = {
            name: datetime.now(UTC) if "%" in spec else 1000 if spec else "x"
            for name, spec in placeholders(english).items()
        }
        assert translated.format_map(values)


def test_menus_and_forms_fit_discords_limits(language):
    """Telegram allows 256 characters where Discord allows 100."""
    limits = {each.description: DESCRIPTION_LIMIT for entry in MENU for each in (entry, *entry.options)}
    limits |= {REMEMBER_THIS: 32, ASK_ABOUT_THIS: 32, "Your question": 45}
    limits |= {asking.HEARD_BY_THE_ROOM: 100, "What does this mean?": 100}
    with speaking(language):
        assert [_(text) for text, limit in limits.items() if len(_(text)) > limit] == []


def test_whatever_could_be_a_label_fits_on_a_button(language):
    """The pseudo-language's tour checks that every real label is among these."""
    labels = [text for english, text in translations(language) if catalogues.could_be_a_label(english)]
    assert [label for label in labels if len(label) > LONGEST_BUTTON] == []
