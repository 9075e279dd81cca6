"""Picks out, with no model, the clauses that plainly say something about their author's own world."""

import re
from collections.abc import Collection

from remembot_memory.learning.english.clauses import Clause
from remembot_memory.records.types import Kind
from remembot_memory.text.lexicon import GIVEN_NAMES, TOOL_FAMILY
from remembot_memory.text.speech import STANDING_RULE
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
    ^(ich bin|je suis|soy|(eu )?sou|sono) (\\w+ )?(veg|vég|all?[eé]rg|cel[ií]a)\\w+,
    ^meine? \\w+ (heißt|wohnt|ist \\d+),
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
_CONTINUES_SOMETHING = re.compile(
    r"(?:that|this|these|those|you|your|about|around|apart|except|mostly)\b"
    r"(?! (?:morning|week|weekend|month|year|days),? (?:i|we|my)\b)"
)
_PRONOUN = phrases("it, he, she, they, him, her, them, his, their, there, here, (this|that|these|those)( ones?)?$, so$")
_SECOND_PART = phrases("and, but, because, since, when, if, so(?= \\w)")
# A verb, as far as its form shows: "my knee *hurts*", "my *kids play* chess".
_VERB_AFTER_A_NOUN = re.compile(
    r"(?:my|our) (?:.*(?:\b(?:am|are|have|do|can|will|must|were|i|we)|s|ed) \S|\S+ .*(?:s|ed)$"
    r"|.* (?:had|did|got|came|went|ate|broke|left|won|lost|made|took|gave|bought|sold|met|ran|[cw]ould)\b)"
)
_ONESELF = phrases("i, we, my, our")
_LISTENER = phrases("you, your")
# Said of something outside the sentence. It takes a model to tell whether it matters.
_OF_THE_MOMENT = phrases("""
    ^(i|we) (\\w+ ){1,2}(this|that)(?! (week|month|year|morning|i|we|my)),
    ^i (\\w+ )?(felt|knew|know|realized|realised)(?! how to), ^we (\\w+ )?(can|all), in the (pic|picture|photo)
""")
_TO_THE_BOT = re.compile(r"i (?:do not )?(?:prefer|like|hate|want)\b.*\b(?:when you|you to|if you|your answers)\b")
# These tell of something that happens, so a verb alone is too little: "I accepted", "we decided".
_NEEDS_AN_OBJECT = frozenset({Kind.EVENT, Kind.DECISION, Kind.PROGRESS, Kind.PLAN})
_FEWEST_WORDS_TO_SAY_ENOUGH = 3


def fact_text(clause: Clause) -> str:
    """The clause as a sentence of its own."""
    return as_sentence(_OBJECTION.sub("", clause.whole) or clause.whole)


def is_plainly_a_fact(text: str, kind: Kind, known: Collection[str]) -> bool:
    """Whether the rules would keep a text with no model's help.

    `known` holds the lower-case names that the person has already mentioned as part of their own life.
    """
    said = plain(text)
    if _OPENS_ABOUT_ONESELF.search(said):
        return True
    if not is_english(text):
        return False
    if STANDING_RULE.search(said):
        return True
    if (
        (_LISTENER.search(said) or _OF_THE_MOMENT.search(said))
        and kind not in _WORK_KINDS
        and not _TO_THE_BOT.match(said)
    ):
        return False
    if _FIRST_PERSON.match(said) or _OF_A_TEAM.search(said):
        return True
    opening = re.split(r" (?=\w)|'", said.removeprefix("the "))[0]
    if opening in GIVEN_NAMES and _OF_AN_ACQUAINTANCE.match(said):
        return True
    ours = opening in TOOL_FAMILY or said.startswith(("the ", "next ", "gotcha", "convention"))
    return opening in known or (ours and kind in _WORK_KINDS) or kind in (Kind.FAILURE, Kind.DECISION)


def stands_alone(text: str, kind: Kind) -> bool:
    """Whether a statement is a whole sentence that would still make sense outside its conversation."""
    if len(text) > LONGEST_FACT:
        return False
    said = plain(text)
    if not is_english(text) or STANDING_RULE.search(said) or _TO_THE_BOT.match(said):
        return True
    if _CONTINUES_SOMETHING.match(said) or _leans_on_a_pronoun(said):
        return False
    if kind is Kind.FAILURE:
        return says_enough(said)  # "My code doesn't work" teaches nothing.
    if said.startswith(("my ", "our ")) and kind is not Kind.CONSTRAINT:
        return bool(_VERB_AFTER_A_NOUN.match(said))
    return kind not in _NEEDS_AN_OBJECT or len(content_words(said)) > 1


def is_about_oneself(text: str) -> bool:
    """Whether a statement speaks of its author, and not of the bot or of the chat."""
    said = plain(text)
    return is_english(text) and bool(_ONESELF.search(said)) and not _LISTENER.search(said)


def says_enough(text: str) -> bool:
    """Whether words that were not understood are enough to mean something later, unlike "1200 max"."""
    return len(content_words(text)) >= _FEWEST_WORDS_TO_SAY_ENOUGH


def _leans_on_a_pronoun(said: str) -> bool:
    """Whether a pronoun comes before anything that it could stand for. One word before it is only the verb."""
    pronoun = _PRONOUN.search(_SECOND_PART.split(said)[0].rstrip(" ,"))
    return pronoun is not None and len(content_words(said[: pronoun.start()])) <= 1
