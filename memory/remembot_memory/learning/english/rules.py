"""Picks out, with no model, the clauses that plainly say something about their author's own world."""

import re
from collections.abc import Collection

from remembot_memory.learning.english.clauses import Clause
from remembot_memory.learning.english.describe import mentions_in, role_of
from remembot_memory.records.types import Kind
from remembot_memory.text.lexicon import GIVEN_NAMES, MEN, PEOPLE, PETS, TOOL_FAMILY, WOMEN
from remembot_memory.text.speech import STANDING_RULE, Speech
from remembot_memory.text.words import as_sentence, content_words, either, is_english, phrases, plain

LONGEST_FACT = 400

_OBJECTION = re.compile(
    r"(?i)^(?:(?:no+|nope|nein|non|não|нет)\s*[,.!:–—-]+\s*|no (?=i\b|my\b)"
    r"|(?:actually|correction|wait|oops|i (?:meant|said)(?= i | my | we ))\b\W*"
    r"|(?:please )?(?:remember|note|don['’]?t forget|keep in mind)(?: that\b|:|,|(?= (?:i|my|we|our)\b))\s*)+"
)
_SETTING = either("""
    (last|next|this|every|on|in|at|since|until|from|for|after|before|as|when|whenever|because|due to) .{1,40}?,
    yesterday, today, tomorrow, tonight, now, currently, usually, normally, personally, unfortunately, sadly, finally,
    next, then, these days, recently, lately, so far, \\w+ \\w+ ago, \\w+( \\w+){0,2}(?=[,:])
""")
_FIRST_PERSON = re.compile(
    rf"(?:{_SETTING}[,:]? )?(?:i|we)\b|(?:{_SETTING}[,:] |(?:last \w+|yesterday|today) )?(?:my|our)\b"
    r"|me and \w|\w+ and i (?:just |have )?(?:broke|broken|split|got|are|live) "
    r"|(?:mum|mom|dad|grandma|grandpa)\b|.{1,40} (?:is|are) (?:my|our|where i)\b"
)
_OPENS_ABOUT_ONESELF = phrases("""
    ^ich (wohne|lebe|heiße|arbeite|spreche|mag|liebe|hasse|vertrage|habe (eine?n?|zwei|drei) (?!frage)\\w+),
    ^(ich bin|je suis|soy|(eu )?sou|sono) (\\w+ )?(veg|vég|all?[eé]rg)\\w+, ^meine? \\w+ (heißt|wohnt|ist \\d+),
    ^j'(habite|adore), ^je (m'appelle|travaille|vis|parle|préfère|déteste), ^m(on|a) \\w+ (s'appelle|habite),
    ^(yo )?(vivo|trabajo|hablo|prefiero), ^me (llamo|gustan?|encantan?), ^mi \\w+ (se llama|vive|tiene \\d+),
    ^ya no (vivo|trabajo), ^me (mudé|mude|he mudado) a, ^ich bin nach \\w+ (um)?gezogen, ^j'ai déménagé,
    ^(я )?переехала? в, ^我(现在住在|(已经)?搬[到去])\\w+(?<![上里]了),
    ^(eu )?(moro|trabalho), ^(abito|lavoro|mi chiamo), ^ik (woon|werk|heet),
    ^(я )?(живу|работаю|люблю), ^меня зовут, ^у меня аллергия, ^我(住在|叫|喜欢|对\\w+过敏)\\w*
""")
_WORK_KINDS = frozenset({Kind.DECISION, Kind.FAILURE, Kind.CONVENTION, Kind.PROGRESS, Kind.CONSTRAINT})
_OF_A_TEAM = phrases("""
    reports to, (deadline|launch|budget|demo|wedding|release) (is|(was |has )?moved), is due, gives? me,
    ^the (lab|team|project|app|repo|company|office|api|server|site) (uses|runs|needs|requires|has|meets)
""")
_OF_AN_ACQUAINTANCE = phrases("\\w+ (needs|likes|loves|hates|prefers|lives in|works at|is allergic|can not eat) \\w+")
_POINTS_ELSEWHERE = re.compile(
    r"(?:it|that|this|these|those|they|he|she|his|her|there|you|your|about|around|apart|except|mostly)\b"
    r"(?! (?:morning|week|weekend|month|year),? (?:i|we|my)\b)"
)
# Said to the listener, or of something outside the sentence. It takes a model to tell whether it matters.
_OF_THE_MOMENT = phrases("""
    you, your, ^(i|we) (\\w+ ){1,2}(it|them|this|that)(?! (week|month|year|morning|i|we|my)),
    ^i (\\w+ )?(felt|knew|know|realized|realised)(?! how to), ^we (\\w+ )?(can|all), in the (pic|picture|photo)
""")
_NEEDS_CONTEXT = phrases("it, that, this one, them, those, these, there, here, him, you, so$")
_TO_THE_BOT = re.compile(r"i (?:do not )?(?:prefer|like|hate|want)\b.*\b(?:when you|you to|if you|your answers)\b")
_PRONOUN = re.compile(r"(?i)(?:he|she|his|her)\b")
_SOMEONE = re.compile(
    rf"(?i)\b(?:my|our|(?<=adopted )an?|(?<=i have )an?) (?:\w+ )??(?P<role>{'|'.join(sorted(PEOPLE | PETS))})\b(?!')"
)
_FEWEST_WORDS_TO_STAND_ALONE = 3


def fact_text(clause: Clause, before: str | None) -> str:
    """The clause as a sentence of its own. `before` is the previous statement, which may say who "he" or "she" is."""
    text = _OBJECTION.sub("", clause.whole) or clause.whole
    return as_sentence(_with_its_subject(text, before) if before else text)


def is_plainly_a_fact(text: str, kind: Kind, known: Collection[str]) -> bool:
    """Whether the rules would keep a text with no model's help.

    `known` holds the lower-case names that the person has already mentioned as part of their own life.
    """
    said = plain(text)
    if kind is Kind.FAILURE and len(content_words(said)) < _FEWEST_WORDS_TO_STAND_ALONE:
        return False  # "My code doesn't work" teaches nothing.
    if _OPENS_ABOUT_ONESELF.search(said):
        return True
    if not is_english(text):
        return False
    if STANDING_RULE.search(said):
        return True
    if _OF_THE_MOMENT.search(said) and kind not in _WORK_KINDS and not _TO_THE_BOT.match(said):
        return False
    if _FIRST_PERSON.match(said) or _OF_A_TEAM.search(said):
        return True
    opening = re.split(r" (?=\w)|'", said.removeprefix("the "))[0]
    if opening in GIVEN_NAMES and _OF_AN_ACQUAINTANCE.match(said):
        return True
    ours = opening in TOOL_FAMILY or said.startswith(("the ", "next ", "gotcha", "convention"))
    return opening in known or (ours and kind in _WORK_KINDS) or kind in (Kind.FAILURE, Kind.DECISION)


def can_be_a_fact(clause: Clause, text: str) -> bool:
    """Whether a clause is a statement that would still make sense outside its conversation."""
    said = plain(text)
    if clause.speech is not Speech.STATEMENT or len(text) > LONGEST_FACT:
        return False
    if not is_english(text) or STANDING_RULE.search(said):
        return True
    needs_context = _NEEDS_CONTEXT.search(said) and len(content_words(said)) < _FEWEST_WORDS_TO_STAND_ALONE
    return not needs_context and not _POINTS_ELSEWHERE.match(said)


def _people_and_pets(text: str) -> dict[str, str | None]:
    """The people and pets in the text, by name if they have one, each with their role."""
    named = {m.name: role_of(m.name, text) for m in mentions_in(text) if m.type in ("person", "pet")}
    unnamed = {re.sub(r"^an? ", "my ", found[0]): found["role"].lower() for found in _SOMEONE.finditer(text)}
    return named | {who: role for who, role in unnamed.items() if role not in named.values()}


def _with_its_subject(text: str, before: str) -> str:
    """Replace "he" or "she" with a name, if the clause before mentions exactly one person or pet that fits."""
    pronoun = _PRONOUN.match(text)
    if not pronoun:
        return text
    ruled_out = WOMEN if pronoun[0].lower() in ("he", "his") else MEN
    options = [who for who, role in _people_and_pets(before).items() if role not in ruled_out]
    if len(options) != 1:
        return text
    rest = re.sub(r"^['’]s\b", " is", re.sub(r"^['’]s (?:got|(?=been))", " has ", text[pronoun.end() :]))
    return options[0] + ("'s" if pronoun[0].lower() in ("his", "her") else "") + rest
