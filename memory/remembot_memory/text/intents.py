"""Recognising messages that ask memory to act at once: a correction, "remember that..." and "forget that"."""

import re

from remembot_memory.text.words import content_words, either, phrases, plain, straighten

_NOT_AN_OBJECTION = either("""
    worries, worry, thanks?, thx, idea, problem, probs?, clue, need, way, rush, hurry, doubt, wonder, matter, one, more,
    pressure, offen[cs]e, kidding, luck, not (really|yet|now), nothing, never ?mind, please, go ahead, all good,
    (it is|its|that is) (fine|ok|okay|all|it|alright|good|great|enough|perfect), i am (good|fine|ok|okay|done|all set),
    i (do not|did not|have not)(?= (know|think|mind|care)|\\W*$), i think (that|we) (is|are) (all|it|good|done)
""")
_OBJECTION = re.compile(
    rf"(?:(?:oh|oops|sorry|wait|um|hmm)\W+)*(?:no+|nope|nah)\b(?!\W*{_NOT_AN_OBJECTION}\b)"
    r"(?:\s*[,.!:;–—-]+\s*\w|\s+(?:its?|i|my|we|our|he|she|they|that|not|the)\b)"
)
_CORRECTING = phrases("""
    ^((oh|no|well|sorry|wait|but)\\W+)*actually\\W+(i|my|we|our|its?|he|she|they|that is (not|wrong)|the|make that),
    ^(i|we|it|he|she|my \\w+) (am |is |are )?actually, ^(sorry\\W+|oops\\W+)?i meant, ^correction,
    ^((sorry|sry|oops)\\W+)?typo\\W+\\w+, ^(its|it is) not \\w+\\W+(its|it is) \\w+,
    i (already |have |just )?(told|asked) you (not|to|that|i|my|we|never|before|already), i never said,
    (that|this) is (wrong|incorrect|outdated|out of date|not (right|true|correct)), ^wrong\\W+\\w+,
    you (got|have) (it|that) wrong, you are (wrong|mistaken), scratch that,
    ^(i|we|my|our) .{0,200}not .{0,200}any ?more,
    ^(i|we|my \\w+) (am |is |are )?no longer, ^(it|he|she|my \\w+) is \\w+\\W+not \\w+, did not i tell you,
    ^not \\w+,\\s?(but |it is )?\\w+$, ^\\w+,\\snot \\w+$, ^(please )?(stop|do not) (call(ing)? me|us(e|ing) emojis?),
    ^nein\\W+(ich|es|mein\\w*|in), ^non\\W+(je|c'est|j'\\w+|mon|ma), ^não\\W+(eu|é),
    ^нет\\W+(я|это|в), ^不对\\w*, ^不是\\W+\\w+
""")

_POLITE = either("""
    please, pls, plz, ok(ay)?, oh, ah, oops, ugh, um+, hm+, lol, yeah, and, also, hey, btw, just, now, actually, no,
    wait, sorry, sry, nvm, never ?mind, on second thoughts?, (can|could|would|will) (you|u),
    i (want|need|would like) (you|u) to, i'd like you to, (you|u) can
""")
_OPENING = rf"\s*(?:{_POLITE}\b[\s,.!]*){{0,10}}"
_KEEP = either("remember, (don'?t|do not|never) forget, (keep|bear) in mind, make a note")
_REMEMBER = re.compile(
    rf"{_OPENING}{_KEEP}\b(?: for (?:later|next time|me))?(?P<link> (?:that|this)\b ?[:,]?| ?[:,])?\s*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_REMEMBER_AFTERWARDS = re.compile(
    rf"(?P<rest>.{{1,500}}?)[.,;!]{_OPENING}{_KEEP} (?:that|this|it)(?: please)?[.!\s]*", re.IGNORECASE | re.DOTALL
)
_REMINISCING = re.compile(
    r"(?:to|when|how|what|where|who|why|if|whether|me|about|time|the time|one time)\b|\w+$"
    r"|(?!yesterday|today|tomorrow|now|usually|sometimes)\w+ (?:i|we|you) "  # "Remember that *place we* liked"
)
_HAS_A_VERB = phrases("i \\w+, we \\w+, is, are, was, has, have, will, \\w\\w+s (?!$)\\w+")
_AND_A_TASK = phrases("(and|then|so) (please )?(explain|tell me|give me|show me|suggest|recommend|help me)")

_FORGET = re.compile(
    rf"{_OPENING}(?:(?:delete|erase|remove) (?P<named>.+?) from (?:(?:your|ur) )?memory\W*"
    r"|(?:forget|stop remembering|(?:don'?t|do not) remember(?= that| this))\b\s*(?P<rest>.*))",
    re.IGNORECASE | re.DOTALL,
)
# These verbs are used of code and text too, so they count only when their object can be nothing but what was said.
_DELETE = re.compile(
    rf"{_OPENING}(?:delete|erase|wipe|remove(?! (?:that|this)\W*$)|(?:don'?t|do not) (?:save|store|record|log))"
    r" (?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_COURTESY = either("please, pls, plz, thanks, thank you, thx, ty, for me, (?<!for )now, ok, lol, lmao, (ha){2}h?a?")
_TRAILING_COURTESY = re.compile(rf"(?:[\s,]+{_COURTESY})*[\s.!?]*$", re.IGNORECASE)
_REASON = either("""
    (it|that|this)('?s| is| was) (\\w+ ){0,2}(private|personal|secret|confidential|sensitive|embarrassing|true|mistake),
    (too )?(private|personal), tmi, wrong (chat|window|person), i (shouldn'?t|should not) have .*,
    i (didn'?t|did not) mean to .*, i (don'?t|do not) want (you|u|that|it|this) (to )?(remember|know|sav|stor|ke)\\w*.*
""")
_TRAILING_REASON = re.compile(
    rf"(?<=that|this)\W+(?:(?:because|cause|cuz|bc) )?{_REASON}$|(?<=\w)[,.;!] {_REASON}$"
    r"|(?<![ \U0001f300-\U0001faff])[ \U0001f300-\U0001faff]+$",
    re.IGNORECASE,
)
_I_SAID = r"i (?:have )?(?:just |ever )?(?:said|told (?:you|u)|wrote|sent|typed)"
_YOU_KNOW = r"(?:you|u) (?:know|have|remember|(?:have )?(?:saved|stored|learned))"
_THE_LAST_THING = re.compile(
    either(f"""
        (about |all of |all )?(that|this), what {_I_SAID}( earlier| just now)?, everything i just (said|told you|wrote),
        (that )?i (ever |just )?(said|mentioned|told you) (that|this|it|anything), (my|the|that) last (message|msg),
        the last thing {_I_SAID}
    """)
)
_THE_LAST_PART = re.compile(r"(?:my|the|that) last \w+")
_ALL_ABOUT_ME = re.compile(
    either(f"""
        (everything|all|what)( that)?( {_YOU_KNOW})? (about|on) me, (everything|all)( that)? ({_YOU_KNOW}|{_I_SAID}),
        (all (of )?)?my (personal )?(data|info|information|memories), (all (of )?)?(your|ur) memor(y|ies)( of me)?
    """)
)
_SAID_ABOUT = re.compile(rf"(?:everything|anything|all|what) (?:{_I_SAID}|{_YOU_KNOW}) about (?!.* (?:from|in) th)")
_IDIOM = re.compile(r"(?:about )?it\b|(?:that|this)\s*[,.;!–—-]|.*\b(?:instructions|for (?:now|a (?:moment|second)))\b")
_TOPIC_OPENING = re.compile(
    rf"(?:(?:everything|anything|all|what)(?: {_I_SAID}| {_YOU_KNOW})? about|the fact that|about|that)\s+",
    re.IGNORECASE,
)
_EVERYTHING = "everything"
_LONGEST_INTENT = 4000


def is_correction(text: str) -> bool:
    said = plain(text[:_LONGEST_INTENT].partition("```")[0])
    opening = re.split(r"(?<=[.!?]) (?=\w+ \w+ \w+)", said)[0]
    if said.startswith(">") or (opening.endswith("?") and not re.search("(?:told|tell) you", opening)):
        return False
    return bool(_OBJECTION.match(said) or _CORRECTING.search(opening.rstrip(".! ")))


def asks_to_remember(text: str) -> str | None:
    """The exact words that a message asks to have remembered. None if it is no such request."""
    straight = straighten(text)
    found = _REMEMBER.fullmatch(straight) or _REMEMBER_AFTERWARDS.fullmatch(straight)
    if not found:
        return None
    rest = text[found.start("rest") : found.end("rest")].strip()
    link = found.groupdict().get("link") or ""
    if rest.endswith("?") and not re.match(r"(?i)\W*(?:\w+\W+)?(?:can|could|would|will) (?:you|u)\b", text):
        return None
    if ":" not in link and (_REMINISCING.match(plain(rest)) or not (link or _HAS_A_VERB.search(plain(rest)))):
        return None
    if _AND_A_TASK.search(plain(rest)):
        return None  # The message needs an answer, and what it states is learned like anything else.
    rest = _without_courtesy(rest)
    return rest if content_words(rest) else None


def asks_to_forget(text: str) -> str | None:
    """What a message asks to have forgotten. None if it is no such request.

    The result is a topic, "" for the last thing said, or "everything" for all about the person.
    """
    if len(text) > _LONGEST_INTENT:
        return None
    straight = straighten(text)
    forgets = _FORGET.fullmatch(straight)
    if not (found := forgets or _DELETE.fullmatch(straight)):
        return None
    rest = _without_reason(text[slice(*found.span("rest" if found["rest"] is not None else "named"))])
    said = plain(rest)
    if _THE_LAST_THING.fullmatch(said) or (forgets and _THE_LAST_PART.fullmatch(said)):
        return ""
    if _ALL_ABOUT_ME.fullmatch(said) or (forgets and said == _EVERYTHING):
        return _EVERYTHING
    return _topic(rest) if forgets or _SAID_ABOUT.match(said) else None


def _topic(rest: str) -> str | None:
    if _IDIOM.match(plain(rest)) or re.match(r"(?:to|me)\b|-", plain(rest)):
        return None
    opening = _TOPIC_OPENING.match(rest)
    topic = rest[opening.end() :] if opening else rest
    if re.search(r"[,.;!] (?:let|lets|what|how|can|tell|just|give)\b", plain(topic)):
        return None  # "Forget Paris, what about Rome?" changes the subject.
    return topic if content_words(topic) else None


def _without_reason(text: str) -> str:
    text = _without_courtesy(text)
    reason = _TRAILING_REASON.search(straighten(text))
    return _without_courtesy(text[: reason.start()]) if reason else text


def _without_courtesy(text: str) -> str:
    tail = text[-100:]
    return text[: len(text) - len(tail)] + _TRAILING_COURTESY.sub("", tail, count=1)
