"""Rules that find two claims that cannot both be true. When in doubt, a rule reports no conflict."""

import re

from remembot_memory.learning.english.claims import Choice, Claim, Slot, claim_of, is_value
from remembot_memory.text.lexicon import (
    CAR_MAKES,
    COUNTRIES,
    COUNTRY_NAMES,
    COUNTRY_OF,
    DISTRICTS,
    OCCUPATIONS,
    PEOPLE,
    PETS,
    PLACES,
    REGIONS,
    TOOL_FAMILY,
    is_everyday,
)
from remembot_memory.text.words import either, plain, word_set

_ONE_AT_A_TIME = (
    word_set("vegetarian vegan pescatarian"),
    word_set("single engaged married divorced widowed"),
    OCCUPATIONS,
)
_EITHER_OR = frozenset(
    frozenset(pair.split("/"))
    for pair in word_set("""
        short/long short/detailed dark/light formal/casual metric/imperial celsius/fahrenheit tab/space tea/coffee
        window/aisle morning/evening morning/afternoon
    """)
)
_ONE_OF_SEVERAL = re.compile(r"(?:my|our) (?:friend|colleague|cousin|neighbou?r|uncle|aunt|client|student|teammate)")
_TAKES_ANY_WORDS = re.compile(r"(?:favourite|main|primary|default) .+|next step|left off|pronoun|(?:job )?title")
_HAS_ONE_NAME = re.compile(
    r"my (?:wife|husband|partner|girlfriend|boyfriend|dentist|gp|therapist|landlord) am"
    r"|(?:\w+ )*(?:network|project|app|repo|company|band) am (?:called|named)"
)
_ONE_WAY = either("report to, am (older|younger|taller) than, owe, depend on, supervise, mentor, work at")
_ONE_WAY_CLAIM = re.compile(rf"(?P<a>.+?) (?P<link>{_ONE_WAY}) (?P<b>.+)")
_AGE = re.compile(rf"(?:i|(?:my )?(?:{'|'.join(sorted(PEOPLE | PETS))})(?: \w+)?|\w+) am (\d\d?)")
_MEASURE = re.compile(
    either("""
        (my|our) .+ am #( \\w+)?, .+ am due #, .+ (run|listen) on port #, i (weigh|am) # (kg|kilo|lb|pound|cm),
        .*\\b(deadline|budget|limit|rent|price|port|version|code|number|launch) (.+ )?am #( \\w+)?,
        (i|we) have # (child|son|daughter|sister|brother|cat|dog|employee)
    """)
)
_REPEATS = re.compile(r"\b(?:class|lesson|meeting|appointment|shift|session|call|exam|practice|flight|train|game)\b")
_NOT_A_NAME = word_set("""
    home night weekend office desk myself fun money free living day time startup company bank hospital school
    university agency long short common hard wrong misspelled nacht
""")
_IN_A_ROLE = re.compile(r"(?P<user>.+?) use (?P<thing>.+?) as (?P<role>.+)")
_DENIED = re.compile(r"\bnot (?:to )?([\w ]{1,100}?)(?=[,;.!]| its | it is | but |$)")
_LARGEST_STEP_IN_AGE = 2


def conflict(new: Claim, old: Claim, *, corrected: bool) -> bool:
    """Whether two claims cannot both be true. `corrected` means that the new one was said as a correction."""
    if not (new.parsed and old.parsed):
        return False
    if new.negated or old.negated:
        return new.negated != old.negated and (new.words == old.words or _denies(new, old) or _denies(old, new))
    if new.adds or old.adds:
        return False
    changed = corrected or new.changes or old.changes
    if new.slot and old.slot and new.slot.single and old.slot.single:
        return _other_value(new, new.slot, old, old.slot, changed) or _reversed(new, old)
    if new.shape == old.shape:
        return _other_number(new, old, corrected or (new.changes and not new.happened))
    if (corrected or new.changes) and _other_in_the_same_role(new, old):
        return True
    if new.choice and old.choice:
        return _other_choice(new.choice, old.choice, corrected or new.changes)
    return _reversed(new, old) or _other_word(new, old, changed, corrected)


def takes_back(quote: str, new: Claim, old: Claim) -> bool:
    """Whether the quote names the old value as the mistake: "it's not peanuts, it's cashews"."""
    if not new.slot or not old.slot or new.negated or old.negated:
        return False
    if (new.slot.subject, new.slot.name) != (old.slot.subject, old.slot.name):
        return False
    denied = {" ".join(claim_of(found).words) for found in _DENIED.findall(plain(quote))}
    return old.slot.value in denied and old.slot.value != new.slot.value


def _denies(no: Claim, yes: Claim) -> bool:
    if no.slot and yes.slot:
        return no.slot == yes.slot and (not no.slot.single or len(no.words) <= len(yes.words))
    if no.choice and yes.choice:
        return no.choice.picked == yes.choice.picked and no.choice.purpose in ("", yes.choice.purpose)
    return False


def _other_value(new: Claim, ours: Slot, old: Claim, theirs: Slot, changed: bool) -> bool:
    if (ours.subject, ours.name) != (theirs.subject, theirs.name):
        return False
    said, kept = set(ours.value.split()), set(theirs.value.split())
    if said <= kept or kept <= said or (_ONE_OF_SEVERAL.fullmatch(ours.subject) and not changed):
        return False
    if ours.name == "work as":
        return changed or bool(said & OCCUPATIONS and kept & OCCUPATIONS)
    if not _is_particular(ours, new) or not _is_particular(theirs, old):
        return False
    if ours.name in ("live in", "was born in"):
        return _other_place(ours.value, theirs.value)
    return changed or ours.name != "drive"


def _is_particular(slot: Slot, claim: Claim) -> bool:
    """Whether a slot holds a real value, unlike "my email is broken" or "I live in hope"."""
    value = slot.value.split()
    if _TAKES_ANY_WORDS.fullmatch(slot.name) or slot.value in PLACES:
        return True
    if slot.name == "drive" and CAR_MAKES.intersection(value):
        return True
    if slot.name in ("live in", "work at", "study at") and any(map(is_value, value)):
        return False
    if claim.names.intersection(value) or "@" in slot.value or any(map(is_value, value)):
        return True
    # Many people type no capitals.
    a_word_will_do = slot.name.endswith(("name", "work at", "report to"))
    return a_word_will_do and len(value) == 1 and slot.value not in _NOT_A_NAME and not is_everyday(slot.value)


def _other_place(ours: str, theirs: str) -> bool:
    """Whether two places exclude each other. Berlin and Germany each replace Lisbon, but not each other."""
    for city, country in ((ours, theirs), (theirs, ours)):
        if city in COUNTRY_OF and country in COUNTRY_NAMES:
            return COUNTRY_OF[city] != country
    return all((ours in level) == (theirs in level) for level in (COUNTRIES, REGIONS, DISTRICTS))


def _other_choice(new: Choice, old: Choice, changed: bool) -> bool:
    if new.picked == old.picked:
        return False
    for later, earlier in ((new, old), (old, new)):
        if later.dropped == earlier.picked and later.purpose in ("", earlier.purpose):
            return True
    if new.purpose != old.purpose or new.dropped:
        return False
    if not new.purpose:
        return new.rivals(old) and changed
    if frozenset((new.picked, old.picked)) in _EITHER_OR:
        return True
    if new.rivals(old) or (new.fills_a_role and old.fills_a_role):
        return changed or (new.decided and old.decided)
    return new.instead and not (new.picked in TOOL_FAMILY and old.picked in TOOL_FAMILY)


def _other_in_the_same_role(new: Claim, old: Claim) -> bool:
    """Whether only the thing that fills a role differs: "the lab now uses mice as the model organism"."""
    ours, theirs = (_IN_A_ROLE.fullmatch(" ".join(claim.words)) for claim in (new, old))
    if not ours or not theirs or (ours["user"], ours["role"]) != (theirs["user"], theirs["role"]):
        return False
    return set(ours["thing"].split()).isdisjoint(theirs["thing"].split())


def _other_number(new: Claim, old: Claim, changed: bool) -> bool:
    ours, theirs = " ".join(new.words), " ".join(old.words)
    values = [{word for word in claim.words if is_value(word)} for claim in (new, old)]
    if values[0] <= values[1] or values[1] <= values[0]:
        return False
    if (age := _AGE.fullmatch(ours)) and (former := _AGE.fullmatch(theirs)):
        # A wide gap is more likely a second child than a birthday.
        return changed or ours.startswith("i ") or abs(int(age[1]) - int(former[1])) <= _LARGEST_STEP_IN_AGE
    shape = " ".join(new.shape)
    if shape.count("#") > 1 and len(values[0] - values[1]) > 1:
        return False
    if changed:
        return "#" not in new.shape[:2] or new.shape[0] in ("i", "we")
    return shape.count("#") == 1 and bool(_MEASURE.fullmatch(shape)) and not _REPEATS.search(shape)


def _reversed(new: Claim, old: Claim) -> bool:
    if len(new.words) != len(old.words) or not set(new.words).symmetric_difference(old.words) <= {"i", "me"}:
        return False
    ours, theirs = " ".join(new.words), " ".join(old.words)
    if found := _ONE_WAY_CLAIM.fullmatch(ours):
        mirrored = f"{found['b']} {found['link']} {found['a']}"
        return theirs == re.sub(r" i$", " me", re.sub(r"^me ", "i ", mirrored))
    found = re.fullmatch(r"(.+ prefer) (.+) to (.+)", ours)
    return found is not None and theirs == f"{found[1]} {found[3]} to {found[2]}"


def _other_word(new: Claim, old: Claim, changed: bool, corrected: bool) -> bool:
    """Whether two claims differ in one word, and the two words exclude each other."""
    if len(new.words) != len(old.words):
        return False
    differences = [(ours, theirs) for ours, theirs in zip(new.words, old.words, strict=True) if ours != theirs]
    if len(differences) != 1:
        return False
    (ours, theirs), frame = differences[0], " ".join(new.words[:-1])
    if "prefer" in new.words and frozenset(differences[0]) in _EITHER_OR:
        return True
    if new.words[-1] != ours:
        return False
    if frame == "i prefer":
        return changed and ours in TOOL_FAMILY and TOOL_FAMILY[ours] == TOOL_FAMILY.get(theirs)
    if any(ours in group and theirs in group for group in _ONE_AT_A_TIME):
        return changed and "am" in new.words
    both_names = ours in new.names and theirs in old.names
    return both_names and not new.slot and (corrected or bool(_HAS_ONE_NAME.fullmatch(frame)))
