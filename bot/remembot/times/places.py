"""Finding a time zone from a place that is named in any language that has a catalogue."""

from contextlib import suppress

from remembot.texts import typed
from remembot.texts.typed import LEAD_IN, TRANSLATED, keys_of, table
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.zones import find_zone

IN_A_PLACE = Phrase("Typed before the name of a place, like “I am in”:")
PLACES = Phrase("Typed for big cities that no time zone is named after, as a table of each one's zone:")


def zone_of(words: str) -> str:
    """Like `find_zone`. The first call reads the disk."""
    try:
        return find_zone(words)
    except Refused:
        for language in TRANSLATED:
            place = typed.without(words, language, LEAD_IN, IN_A_PLACE)
            if zone := table(PLACES, language).get(keys_of(place)):
                return zone
            if place != words.strip():
                with suppress(Refused):
                    return find_zone(place, [language])
        return find_zone(words, TRANSLATED)
