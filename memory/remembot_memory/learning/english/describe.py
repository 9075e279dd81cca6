"""Giving a statement its kind, importance, subject, dates and mentions by rules."""

import re
from datetime import datetime, tzinfo

from remembot_memory.learning.english.wording import in_english
from remembot_memory.learning.statement import Statement
from remembot_memory.records.types import Kind, Mention
from remembot_memory.text.dates import MONTHS, WEEKDAYS, Dates, dates_in
from remembot_memory.text.lexicon import (
    GIVEN_NAMES,
    OCCUPATIONS,
    ORGANISATIONS,
    PEOPLE,
    PEOPLES_AND_TONGUES,
    PETS,
    PLACES,
    TOOL_FAMILY,
    is_everyday,
    uncapitalised_names,
)
from remembot_memory.text.speech import STANDING_RULE
from remembot_memory.text.words import FUNCTION_WORDS, either, is_english, phrases, plain, straighten, word_set, words

_SOMEONE = "(" + "|".join(sorted(PEOPLE | PETS)) + "|children|family)s?"
_PEOPLE_OR_TONGUE = "(" + "|".join(sorted(PEOPLES_AND_TONGUES)) + ")"
_MEDICINE = either("""
    insulin, metformin, lithium, (levo)?thyroxine, sertraline, fluoxetine, methotrexate, antidepressants, statins,
    \\w{3,}(statin|pril|sartan|olol|prazole|dipine|xaban|lopram)
""")
_CONSTRAINT = phrases(f"""
    all?erg(ic|y|ies|isch|ie|ique|[iy]\\w+), alérgic[oa], \\w+allergie, аллерги\\w+, \\w*(过敏|アレルギー|알레르기)\\w*,
    intoleran\\w+, anaphyla\\w+, epipen, co?el[ií]ac[oa]?, diabet\\w+, epilep\\w+, asthma\\w*, pregnant, wheelchair,
    colou?r-?blind, (am|is) (deaf|blind|sober), hard of hearing, dyslexi[ac], blood thinners?, warfarin, pacemaker,
    (am|is|are|went|been|became|eat|keep) (\\w+ ){{0,2}}(vegan|vegetarian|pescatarian|halal|kosher|(gluten|dairy).free),
    (vegan|vegetarian|gluten.free) diet, vegetarier(in)?, veganer(in)?, végétarien(ne)?, vegetarian[oa], vegan[oa],
    (do not|never) (eat|drink) (meat|pork|beef|fish|alcohol|gluten|dairy), do not drink$, hard (limit|constraint),
    (medical|chronic|heart) condition, vertrage keine?n?,
    (takes?|(am|is) (taking|on)) (\\S+ ){{0,3}}({_MEDICINE}|[\\d.]+ ?(mg|mcg|iu))
""")
_NOTHING_DEFINITE = either("""
    it, this, that, these, my, you, another, anything, any ?more, much, enough, the, a (break|day|joke|call|look), to,
    in, at, with, while, when, because, before, until, now
""")
_UNABLE = phrases(f"""
    (can|must) not (eat|drink|take|have|digest|tolerate|drive|climb|lift) (?!{_NOTHING_DEFINITE}\\b)\\w+,
    (can|must) not (drive|drink)( any ?more| because .+)?$
""")
_FOR_NOW = phrases(
    "right now, rn, atm, at the moment, today, tonight, tomorrow, yet, this (morning|evening|week(end)?)"
)
_PROFILE = phrases(f"""
    my name, call me, i am (\\d+|married|single|divorced|retired|engaged|originally|left.handed), years old,
    i am {_PEOPLE_OR_TONGUE}$, (i|we) (\\w+ )?(study|studying|teach|grew up|own)(?! (all|too|so|a lot|hard)\\b),
    i was born,
    (i|we) (\\w+ )?work(ing)? (as|remotely|from home), i reports? to, (is|are) my (\\w+ )?{_SOMEONE},
    (my|our) (\\w+ )?(birthday|hometown|address|pronouns|time ?zone|employer),
    (i|we) (have|adopted|got) (\\w+ ){{0,3}}{_SOMEONE}(?! (appointment|meeting|call|visit|over|coming|allergy)),
    ich heiße, ich (wohne|arbeite|lebe) (\\w+ ){{0,3}}(in|im|bei|als|für), j'habite, je m'appelle, me llamo,
    je travaille (à|chez|comme|pour|dans), vivo (en|a), trabajo (en|de|como|para), moro (em|no|na),
    (живу|работаю) (\\w+ )?(в|на|\\w+[ое]м), меня зовут, 我(住在|叫)\\w*
""")
# These open many a passing remark too: "I live for the weekend", "my son is sick", "I'm a mess".
_PROFILE_IF_DEFINITE = phrases(f"""
    i am (an?|from|based), ^i am \\w+$, (i|we) (\\w+ )?(live|living|lived|reside|moved|relocated|work|working|speak),
    (my|our) (\\w+ )?({_SOMEONE}|job|home)
""")
_OWN_ROLE = (
    "("
    + "|".join(sorted(OCCUPATIONS | PEOPLE | PETS))
    + r"|(?!disaster|monster|loser|beginner)\w{3,}(ist|ian|er|ant|or|man))"
)
_PREMISES = either("""
    flat, apartment, house, village, town, city, suburbs?, countryside, farm, hospital, clinic, school, university,
    bank, startup, company, agency, factory, restaurant, cafe, shop, store, library, lab, charity
""")
_DEFINITE = phrases(f"""
    (am|is|as|has) an? (?!bit |little |lot )([\\w-]+ ){{0,2}}{_OWN_ROLE}(?= (at|in|for|with|and|by|of|who)\\b|\\W*$),
    am an? (\\w+ ){{1,3}}at (?!heart|this|it|times)\\w+, has (dementia|cancer|adhd|autism|alzheimer|parkinson),
    (is|are|turned) \\d+, (in|at|on|for|to) (an?|the) (\\w+ )?{_PREMISES}, at \\d+ \\w+ (street|st|road|rd|avenue|ave),
    (is|are|speaks?) (\\w+ )?{_PEOPLE_OR_TONGUE}, speak \\w+(ish|ese|ian|ic)
""")
_SOMEWHERE = re.compile(
    r"\b(?:(?:lives?|living|lived|based|works?|working) (?:in|at)|works? for|moved to|(?:am|is) from) (\w+)"
)
_UNWELL = phrases("(is|are) (\\w+ )?(sick|ill|unwell|tired|asleep|late|upset|angry|annoying), has an? (cold|fever)")
# What someone is doing passes, whatever names it holds: "my sister Marta is coming".
_IN_PROGRESS = re.compile(r"\b(?:is|are) (?:also |not |still )?(?!living|working|studying)[a-z]{2,}ing\b")
_NAME_WORD = r"(?:[A-ZÀ-ÖØ-ÞĀ-ŽА-Я]|[a-z](?=[A-Z]))[\w+#]*(?:[.&-]\w+|'[A-Z]\w+)*"
_NAME = re.compile(rf"(?<![\w'./@-])(?:(?:Dr|Mr|Mrs|Ms|St)\. )?{_NAME_WORD}(?: (?:(?:de|da|van|von) )?{_NAME_WORD})*")
_OPENERS = word_set("""
    actually always never please last next today tomorrow yesterday tonight don let ok okay sorry remember note user
    hi hello hey dear thanks noted great nice good got
""")
_NOT_NAMES = FUNCTION_WORDS.union(_OPENERS, PEOPLES_AND_TONGUES, WEEKDAYS, MONTHS, (f"{day}s" for day in WEEKDAYS))
# Tool names that are everyday words too, and so count only with a capital.
_EVERYDAY = word_set("""
    go rest render express rails swift rust ruby linear teams signal slack notion cursor arch windows safari yarn bun
    poetry jest stripe resend sketch outlook react flask celery oracle chrome mac pip discord uv azure
""")
# A sentence's first word has a capital anyway. It is a name if it goes on like one.
_ACTS_LIKE_A_NAME = re.compile(r"'s\b| (?:and I|is|was|has|had|will|can|can't|doesn't|didn't|[a-z]+(?:s|ed))\b")
_ROLE = "(?P<role>" + "|".join(sorted(PEOPLE | PETS)) + ")s?"
_ROLE_BEFORE = re.compile(
    rf"\b{_ROLE},?(?: \(| (?:(?:is |are )?(?:called|named)|is|('s|and (?:his|her|its)) name is) | )"
    r"(?:(?<=s, )\w+ and )?$"
)
_ROLE_AFTER = re.compile(rf"(?:,| is| \() ?(?:my|our|an?) (?:[\w']+ ){{0,2}}?{_ROLE}\b(?!')")
_TYPE_BY_WORDS_BEFORE = tuple(
    (kind, re.compile(rf"\b{either(table)} $"))
    for kind, table in (
        ("organisation", "(works?|working|worked|job|employed|intern) (\\w+ ){0,3}?(at|for|by), joined, stud\\w+ at"),
        ("organisation", "am an? (\\w+ ){1,2}at"),
        ("place", "(lives?|living|lived|based|born|grew up|am|is) in, (moved?|moving|fly\\w*|trip|travel\\w*) to"),
        ("tool", "uses?, using, used, tried, switched (to|from), chose, (went|going|go) with, instead of, runs on"),
        ("person", "reports? to, manages, married to, met, name is, call me, ^i am, told, asked"),
    )
)
_PERSONAL_VERB = re.compile(r" (?:and i|reports|manages|works|lives|likes|loves|prefers|said|leads|owns)\b")
_DETERMINER = re.compile(r"(?i)\b(?:an?|the|my|our|some|any|no|\d+) $")
_MOST_MENTIONS = 8
_CONTEXT_CHARACTERS = 40
IMPORTANCE = {
    Kind.CONSTRAINT: 9,
    Kind.CORRECTION: 8,
    Kind.PROFILE: 7,
    Kind.DECISION: 7,
    Kind.PREFERENCE: 6,
    Kind.CONVENTION: 6,
    Kind.FAILURE: 6,
    Kind.PLAN: 5,
    Kind.PROGRESS: 5,
    Kind.NOTE: 5,
    Kind.EVENT: 4,
}
_IMPORTANCE_OF_A_PREFERENCE_FOR_EVERYWHERE = 8
_CHARACTERS_READ = 400
_LONGEST_SUBJECT = 8
_LIKING = either("""
    prefers?, likes?, loves?, enjoys?, adore, hates?, dislikes?, detest, avoid, can not stand, would rather,
    (am|is) (really )?into, (am|is) (not )?(a )?(big |huge )?fan of, keen on, fond of, interested in, do not want,
    refuse to, despise, (averse|opposed|aversion) to, no interest in, (dislike|preference) for
""")
_PREFERENCE = phrases(f"""
    (i|we|user) (\\w+ ){{0,2}}{_LIKING}, ^{_LIKING}, favou?rite, aversion to, preference, (strong )?dislike for,
    ich (mag|liebe|hasse), j'(aime|adore), je (préfère|déteste), me (gusta|encanta)n?, prefiero, (я )?люблю, 我喜欢\\w*
""")
_CUES = (
    (
        Kind.FAILURE,
        phrases("""
            (did|does|would) not (work|help|scale), failed, backfired, dead end, gave up on, rejected, ruled out,
            abandoned, tried .*(but|\\. it|and it|too \\w+), was a mistake, (rolled|roll) back, reverted,
            broke (the|our|everything), decided against
        """),
    ),
    (
        Kind.DECISION,
        phrases("""
            decided, decision, chose, chosen, settled on, opted, agreed (on|to|that), (went|going|go|stick\\w*) with,
            (i|we) (have )?picked(?! up), switch(ed|ing) (\\w+ ){0,4}(from|to), migrat(ed|ing) (\\w+ ){0,4}(from|to),
            (we will|let us) use, (use|using) .*instead, replaced .* with
        """),
    ),
    (
        Kind.PROGRESS,
        phrases("""
            left off, next (step|up), ^next (i|we), so far, half ?way,
    (i|we) (have )?(just |finally )?(finished|completed),
            (i|we) (have )?(just )?(implemented|merged|shipped|deployed|fixed|drafted), (am|are) (still )?working on,
            (is|are) (now )?(done|finished|merged|deployed|passing), still (need|have) to, blocked (on|by), remaining
        """),
    ),
    (
        Kind.CONVENTION,
        phrases("""
            we (always|never|use|name|deploy|release|require|write|keep|run|squash|tag), convention, house style,
            our (rule|policy|style|process|standard), our \\w+ (uses|requires), (in|on) (this|our) (repo|project|team),
            (must|should) (always|be), only works (with|if|when|on), (needs|requires) the \\S+ (flag|option), gotcha
        """),
    ),
)
_PLAN = phrases("""
    (i|we) will, (am|are) (going|planning|about|hoping) to, (i|we) (plan|intend|want|need|have) to, deadline, due,
    appointment, (am|are) (flying|moving|travell?ing|visiting|starting|getting married|training for), my goal
""")
_EVENT = phrases("""
    (i|we) (just |recently |finally )?(?!need|used)(\\w+ed|went|got|bought|sold|met|won|ran|broke|had),
    (broke|split) up
""")
_ANSWERING = phrases("""
    answers?, repl(y|ies), respon(d|ses?), explanations?, emojis?, bullet points?, markdown, jargon, disclaimers?,
    (be|being|you are|things) (\\w+ )?(concise|brief|verbose|blunt|direct|formal|casual), (\\w+|your) tone(?! \\w+s),
    call(ing)? me, address me, (talk|speak|write) to me, apologi[sz]ing, follow-up questions, exclamation marks,
    (metric|imperial)( units| system| measurements|$), celsius, fahrenheit, 24.hour (time|clock|format),
    (british|american) (english|spelling), antworte\\w*, respuestas?, réponses?, отвеча\\w+
""")
_SCOPE = re.compile(
    r"\b(?:when(?:ever)?(?! you (?:answer|reply|respond|talk|keep|use|are|give))"
    r"(?: it comes to| i am| i ask about| i| you| we)?"
    r"|^for|for(?= \w+ (?:questions|topics))|about) (?P<subject>[^,.;]+)"
)
_LIKED = re.compile(rf"\b(?:{_LIKING}|favou?rite) (?P<subject>.+?)(?= because| since| is | are |[.;]|$)")


def describe(text: str, *, at: datetime, zone: tzinfo) -> Statement:
    """Label a text by rules, as a statement that quotes itself. It expires only if the text says until when."""
    opening = text[:_CHARACTERS_READ]
    dates = dates_in(opening, at=at, zone=zone)
    kind = _kind_of(opening, dates, at)
    applies_to = subject_of(opening) if kind is Kind.PREFERENCE else None
    everywhere = kind is Kind.PREFERENCE and applies_to is None
    return Statement(
        text=text,
        quote=text,
        at=at,
        kind=kind,
        importance=_IMPORTANCE_OF_A_PREFERENCE_FOR_EVERYWHERE if everywhere else IMPORTANCE[kind],
        applies_to=applies_to,
        # A lasting fact may name a date without starting on it: "we decided to launch on Friday".
        valid_from=dates.start if kind is Kind.PLAN or (dates.start and dates.start <= at) else None,
        expires_at=dates.until,
        mentions=mentions_in(opening),
    )


def is_a_constraint(text: str) -> bool:
    said = plain(text).rstrip(".! ")
    return bool(_CONSTRAINT.search(said) or (_UNABLE.search(said) and not _FOR_NOW.search(said)))


def is_a_profile_fact(text: str) -> bool:
    said = plain(text).rstrip(".!。 ")
    if _PROFILE.search(said):
        return True
    return bool(_PROFILE_IF_DEFINITE.search(in_english(said))) and _is_definite(text)


def _is_definite(text: str) -> bool:
    """Whether a text gives a name, a place, an age or a role, and is not only about the present moment."""
    said = in_english(plain(text).rstrip(".!。 "))
    somewhere = _SOMEWHERE.search(said)
    if _UNWELL.search(said) or _IN_PROGRESS.search(said) or (_FOR_NOW.search(said) and not somewhere):
        return False
    if somewhere and not is_everyday(somewhere[1]) and somewhere[1] not in TOOL_FAMILY:
        return True
    named = any(mention.type != "tool" for mention in mentions_in(text))
    return named or bool(_DEFINITE.search(said) or PLACES.intersection(re.findall(r"\bin (\w+)", said)))


def mentions_in(text: str) -> tuple[Mention, ...]:
    text = straighten(text)
    english = is_english(text)
    found: dict[str, Mention] = {}
    for match in _NAME.finditer(text):
        name = _name_in(match, text)
        # German gives every noun a capital, so outside English only a known name counts.
        if name and (english or name.lower() in PLACES or name.lower() in TOOL_FAMILY):
            found.setdefault(name.lower(), Mention(name, _type_of(name, text)))
    for name in uncapitalised_names(text):
        found.setdefault(name, Mention(name, _type_of(name, text)))
    for word in re.findall(r"\b[a-z]+\b", text):
        if word in TOOL_FAMILY and word not in _EVERYDAY:
            found.setdefault(word, Mention(word, "tool"))
    return tuple(found.values())[:_MOST_MENTIONS]


def occurrence(name: str, text: str) -> str | None:
    """Find a known name in a text, as spelled there. None if it is absent, or may be meant as an ordinary word."""
    if is_everyday(name) or name.lower() in _EVERYDAY:
        return None
    found = re.search(rf"(?<![\w@./-]){re.escape(name)}(?![\w@/-]|\.\w)", text, re.IGNORECASE)
    return found[0] if found and not _DETERMINER.search(text, 0, found.start()) else None


def role_of(name: str, text: str) -> str | None:
    """The role that the text gives to `name`, such as "sister" or "dog". Roles tell two people of one name apart."""
    before, after = _around(name, text)
    found = _ROLE_BEFORE.search(before.replace("'s name", " 's name")) or _ROLE_AFTER.match(after)
    return found["role"] if found else None


def _name_in(match: re.Match[str], text: str) -> str | None:
    parts = match[0].split()
    opens_sentence = not text[: match.start()].strip() or text[: match.start()].rstrip()[-1] in ".!?:"
    while parts and parts[0].lower() in _NOT_NAMES and not (parts[0] in ("May", "Will") and role_of(parts[0], text)):
        parts, opens_sentence = parts[1:], False
    while len(parts) > 1 and parts[-1].lower() in _NOT_NAMES:
        parts.pop()
    name = " ".join(parts)
    known = name.lower() in PLACES or name.lower() in TOOL_FAMILY or name.lower() in GIVEN_NAMES or len(parts) > 1
    if opens_sentence and not known and (name.endswith("ing") or not _ACTS_LIKE_A_NAME.match(text, match.end())):
        return None
    return name if len(name) > 1 else None


def _type_of(name: str, text: str) -> str:
    if role := role_of(name, text):
        return "pet" if role in PETS else "person"
    before, after = _around(name, text)
    by_context = next((kind for kind, pattern in _TYPE_BY_WORDS_BEFORE if pattern.search(before)), None)
    if by_context in ("organisation", "person"):
        return by_context
    if _PERSONAL_VERB.match(after) or (name.startswith(("Dr", "Mr", "Ms")) and "." in name):
        return "person"
    for kind, known in (("tool", TOOL_FAMILY), ("place", PLACES), ("organisation", ORGANISATIONS)):
        if name.lower() in known:
            return kind
    return by_context or "thing"


def _around(name: str, text: str) -> tuple[str, str]:
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)
    if not found:
        return "", ""
    before, after = text[: found.start()][-_CONTEXT_CHARACTERS:], text[found.end() :][:_CONTEXT_CHARACTERS]
    return plain(before) + " ", (" " if after[:1].isspace() else "") + plain(after)


def subject_of(preference: str) -> str | None:
    """The subject that a preference is limited to. None for a preference about how to answer on any topic."""
    said = plain(preference).rstrip(".! ")
    scope = _SCOPE.search(said)
    if _ANSWERING.search(said):
        return _short(scope["subject"]) if scope else None
    liked = _LIKED.search(said)
    return _short(liked["subject"] if liked else said) or _short(said) or "this subject"


def _short(phrase: str) -> str | None:
    if not phrase.isascii() and " " not in phrase:
        return phrase
    return " ".join([word for word in words(phrase) if word not in FUNCTION_WORDS][:_LONGEST_SUBJECT]) or None


def _kind_of(text: str, dates: Dates, at: datetime) -> Kind:
    said = plain(text).rstrip(".! ")
    if is_a_constraint(text):
        return Kind.CONSTRAINT
    if STANDING_RULE.search(said):
        if _ANSWERING.search(said):
            return Kind.PREFERENCE
        return Kind.CORRECTION if re.search(r"\b(?:told|asked) you|\bstop\b", said) else Kind.CONVENTION
    if kind := next((kind for kind, cue in _CUES if cue.search(said)), None):
        return kind
    if _PREFERENCE.search(said):
        return Kind.PREFERENCE
    happened = _EVENT.search(said)
    if dates.end and dates.end > at and not happened:
        return Kind.PLAN
    if is_a_profile_fact(text) and not dates.until and not (dates.end and said.startswith(("my", "our"))):
        return Kind.PROFILE
    if _PLAN.search(said) and not (dates.end and dates.end < at):
        return Kind.PLAN
    return Kind.EVENT if happened or dates.end else Kind.NOTE
