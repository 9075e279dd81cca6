"""Classifying a sentence as a statement, a question, a request, small talk or something not meant as true."""

import re
from enum import Enum, auto

from remembot_memory.text.lexicon import CITIES
from remembot_memory.text.words import content_words, either, phrases, plain


class Speech(Enum):
    STATEMENT = auto()
    QUESTION = auto()
    REQUEST = auto()
    CHATTER = auto()
    UNREAL = auto()
    """A joke, a wish, a supposition or hearsay."""


_CHARACTERS_READ = 400

_FICTION = phrases("""
    (^|let us |now |just |you to |please )(imagine|pretend|suppose|assume), (^|let us )say (that )?(i|we|my),
    role-?play, hypothetical(ly)?, in (my|this|the|our) (story|novel|game|campaign|dream|script), my character,
    for the sake of argument, stell dir vor, angenommen, imagina, supongamos, supposons, представь, допустим
""")
# Unlike "imagine that I...", these give the bot a part to play, so the fiction goes on in later messages.
_ROLE_PLAY = phrases("""
    (let us|(can|could|shall) (we|you)|(want|like) (you )?to|wanna|time to) (\\w+ ){0,3}role[ -]?play,
    (^|(?<=[.!?] ))role[ -]?play(?= as| with|[:.!]),
    (^|(?<=[.!?,] )|(let us|you|you to|please|now) )pretend ((that )?you are|to be)
""")
_RETRACTION = phrases("""
    (?<!not )(?<!no )(kidding|joking), jk, j/k, (just|only|that was|it was) a joke, yeah right,
    do not (save|store|remember) (that|this)(?= but|\\W*$), off the record,
    ^as if, nur spaß, (kleiner )?scherz, es broma, je plaisante, je rigole, brincadeira, шучу, шутка
""")
_LAUGHTER = re.compile(r"(?<!^)(?:\b(?:lol|lmao|rofl|(?:ha){2,}h?|(?:ja){2,}|mdr)\b|[😂🤣😜😉🙃🤪]| /s\b)|开玩笑|冗談")
# People also write "lol" after true statements. These ones are unlikely to be jokes.
_NO_JOKE = re.compile(
    r"(?:(?:btw|fyi|by the way|also|oh|and)\W+)*i (?:am (?:a )?(?:vegan|vegetarian|pescatarian|lactose intolerant)"
    r"|am allergic to (?:peanuts|nuts|shellfish|gluten|dairy|eggs|soy|sesame|penicillin|cats|dogs|pollen)"
    rf"|live in (?:{'|'.join(sorted(CITIES))}))(?: btw)?,? (?:lol|(?:ha){{2,}}h?)[.!]*"
)
_SARCASM = re.compile(r"^(?:oh|yeah|ah),? (?:sure|totally|of course)\b|^sure,? and i|^because obviously|🙄|😏")
_EXAGGERATION = phrases("""
    a (million|billion|zillion|gazillion) (?!dollars|euros|pounds|users|rows)\\w+s,
    (basically|literally) (drowning|dying|dead|melting)
""")
_SUPPOSING = phrases("""
    ^(what )?if, if .* would, would .* if, if (i|we) (were|had), if only, in another life, not true that,
    (people|they|everyone) (think|say|assume)s?, (he|she|they) told me,
    (?<!\\bi )(?<!doctor )(?<!gp )(?<!vet )(thinks|claims|says|said|joked) (that )?(i|we),
    wenn ich, wäre, hätte, si (je|j'\\w+|yo|fuera|tuviera|pudiera), se eu, se (fossi|avessi), если,
    (如果|假如|要是|もし)\\w*
""")
_HEDGING = phrases("""
    i wish, i would (be|have been|probably|buy|live|move|go|die|kill|love to), (i|we) (might|may|could), maybe, perhaps,
    (some|one )day i, someday, (thinking|dreaming) (about|of), considering, i dream(t|ed), i wonder, wondering,
    not sure, vielleicht, ojalá, quizás?, peut-être, talvez, может быть
""")

_AUXILIARY = either("am, is, are, was, were, do, does, did, can, could, should, would, will, shall, have, has")
_QUESTION = re.compile(
    rf"[?？؟¿]\W*$|¿|[吗呢]\W*$|ですか\W*$|^{_AUXILIARY}(?: not)? (?:i|you|we|it|there|he|she|they|my|this|that)\b"
    rf"|^(?:what|whats|how|why|who|which)\b(?! (?:i|we) )|^(?:where|when) {_AUXILIARY}\b|^any \w+"
)
_TASK = either("""
    write, give, tell, show, find, look, search, explain, help, make, create, draft, list, suggest, recommend,
    translate, summari[sz]e, describe, calculate, convert, compare, check, fix, review, send, remind, set, add, remove,
    delete, forget, generate, plan, proofread, rewrite, rephrase, play, try, go, continue, read, save, name, pick, book,
    ignore, let me, get, put, change, update, run, schreib, erklär, gib, dime, dame, escribe, explica, écris, donne,
    напиши, расскажи
""")
_REQUEST = re.compile(
    rf"^(?:please |pls |now |just )*{_TASK}\b(?! is)|^(?:请|帮我)"
    r"|^(?:i|we) (?:just |really |also )?(?:need|want|would like|would love) "
    r"(?:you|help|advice|ideas|some|an?|to (?:know|ask|understand|see|find|write|make|check))\b"
    r"|^i am (?:looking for|trying to (?:find|remember|understand|figure|decide|write|think))\b"
)
_HABIT = either("""
    use, answer, reply, respond, write, give, show, call, say, ask, add, include, suggest, recommend, mention, put,
    run, keep, start, end, be, cite, format, check, explain, tell, talk, speak, commit, push, deploy, assume, send
""")
STANDING_RULE = phrases(f"""
    i (already |have )?(told|asked) you (not|to|never|that|i), from now on, ^going forward, ^in (the )?future,
    ^(please )?(always|never|do not ever) {_HABIT}, ^(please )?(stop|quit) (using|calling|saying|adding|suggesting),
    ^(please |just |you can |do not )?call me(?! (at|on|when|back|later|tomorrow)),
    ^(please )?do not use (any )?(emojis?|markdown|bullet), ^(please )?keep (your |the )?(answers|replies|responses),
    ^(please )?(answer|reply|respond)( to me)? (only )?in \\w+( only)?$
""")
"""Matches a rule for the future, such as "from now on, use metric", as opposed to a task for now."""

_MOOD = either("""
    fine, good, great, ok(ay)?, well, alright, tired, exhausted, sleepy, bored, hungry, starving, happy, sad, glad,
    sorry, back, here, done, ready, curious, confused, lost, stuck, excited, busy, sure, afraid, late, off, stressed,
    annoyed, impressed, grateful, dying, dead, freezing, cold, hot, awake, home, serious, listening, leaving, all set
""")
_VAGUE = either("it, that, you, your, what, why, how, this, so")
_VERY = either("so, very, really, pretty, a bit, a little, kind of, kinda, just, super, not, quite, doing, feeling")
_MEAL = either("coffee, tea, breakfast, lunch, dinner, snack, nap, shower, (\\w+ )?(day|morning|week|time)")
_PASSING_STATE = phrases(f"""
    ^(i|we) (am|are|was|feel)( {_VERY})* {_MOOD}(?! (at|with|by) (?!that|this|it)\\w|.* until ),
    ^i (just )?(woke|got) up, brb,
    ^i (am|was) (feeling|just \\w+ing|asking|saying|testing|heading|going to (bed|sleep|kill|die|scream|cry)),
    ^i (just )?(had|ate|made|finished|am having|am eating|am drinking) (a |some |my )?{_MEAL}( today| now)?$,
    ^(i|we) (should|have to|need to|must|got to|gotta) (go|run|leave|sleep|get going)( now| to bed)?$,
    ^i (am getting|get|got|keep getting) (an?|this|the) error, (the|nice|lovely|awful) weather,
    ^i am (at|on|in) (the|a|an|my) \\w+( now| right now)?$, so bored,
    ^i am (still |not )?(at|in) (work|home|school|class|lunch|bed)( now| right now| rn| atm| today)?$,
    ^i can not \\w+ (right now|now|rn|atm|at the moment|yet)$, ^i live for (the|this|that|\\w+days?),
    ^i (just )?moved to (the|my) (couch|sofa|bed|bedroom|kitchen|desk|floor|balcony|garden|other room),
    ^it is (raining|snowing|sunny), killing me, could eat a horse
""")
_ABOUT_THE_CHAT = phrases(f"""
    ^i (do not |did not |can not )?(see|know|get|understand|agree|care|mind|remember|believe)( {_VAGUE}\\b.*|$),
    ^i (do not |really )?(think|thought|hope|bet|guess|mean|suppose|doubt|feel like|forg[eo]t)(?!.*allerg),
    ^i (really )?(appreciate|swear),
    ^i (really |just )?(love|like|hate|got|need|want|did|knew) (it(?! when)|that|this|you|your|these|those|them),
    ^i (have|had|got) (a|an|one|another|some) (quick |few |more |stupid |dumb )?(questions?|idea|problem|favou?r),
    ^(i|we) will (try|check|think|look|see|do|let|be (back|right|fine)|get back|give|take a look|keep|have a look),
    ^i (just )?(said(?! i | my | we )|asked|wanted to (say|ask|check|know)|need to think),
    no idea, ^(i|we) changed (my|our) minds?$,
    ^(i|we) (\\w+ )?(can|could)( not)? (\\w+ly )?(see|imagine|tell|wait|believe|relate), ^i meant (?!i |my |we )\\w+,
    ^i (have )?(read|heard|saw) (that|better|somewhere), ^i will \\w+ (some|one|it|that|them)$,
    ^((no|actually|sorry)\\W+)*(i|we) (\\w+ ){{1,3}}the (other|first|second|third|last) (one|option|version)( \\w+)?$,
    ^((no|actually|sorry)\\W+)*(i|we) (\\w+ ){{1,3}}(the (former|latter|\\w+ one)|option \\w)$,
    ^let us go with (option \\w|that|this|it|your \\w+|the \\w+ one)$,
    ^my (bad|mistake|pleasure|god|goodness|question|point|apologies|brain|day), ^you, ^your,
    ^(that|this|it) (is|was|sounds|looks|seems|helps|helped|works|worked|makes)( {_VERY})*( an?)?( \\w+){{0,2}}$
""")
_COURTESY = phrases("""
    ^(good|have a (good|nice|great)) (morning|afternoon|evening|night|day|weekend|one), ^(see|talk to|thank) you,
    ^(no (worries|problem|thanks)|never ?mind|nice|thanks|bye|goodbye|cheers|perfect|awesome|wow|lol|sounds),
    ^(makes sense|got it|will do|fair enough|(love|like) (it|that)|not (bad|much|really)|all good|same here|me too),
    ^(danke|vielen dank|guten (morgen|tag|abend)|merci|gracias|buen[oa]s|obrigad[oa]|grazie|спасибо),
    ^(谢谢|你好|ありがとう)\\w*
""")


def speech_of(sentence: str) -> Speech:
    text = _opening_and_end(sentence)
    bare = text.rstrip(" .!")
    if is_make_believe(sentence):
        return Speech.UNREAL
    if _QUESTION.search(text):
        return Speech.QUESTION
    if STANDING_RULE.search(bare):
        return Speech.STATEMENT
    if _HEDGING.search(bare):
        return Speech.UNREAL
    if _REQUEST.match(bare):
        return Speech.REQUEST
    says_nothing = not content_words(bare) or (bare.isascii() and " " not in bare)
    if says_nothing or any(table.search(bare) for table in (_PASSING_STATE, _ABOUT_THE_CHAT, _COURTESY)):
        return Speech.CHATTER
    return Speech.STATEMENT


def is_make_believe(sentence: str) -> bool:
    """Whether a sentence is a joke or a supposition. If so, none of its clauses is a fact."""
    text = _opening_and_end(sentence)
    if _NO_JOKE.fullmatch(text):
        return False
    before_any_question = re.split(r", (?=what|how|can you|could you|any )", text)[0]
    joking = any(cue.search(text) for cue in (_FICTION, _RETRACTION, _LAUGHTER, _SARCASM, _EXAGGERATION))
    return bool(joking or (_SUPPOSING.search(before_any_question) and not STANDING_RULE.search(text)))


def _opening_and_end(sentence: str) -> str:
    """The start and end of a sentence. This bounds the work on a very long text with no full stop."""
    head, rest = sentence[:_CHARACTERS_READ], sentence[_CHARACTERS_READ:]
    return plain(head + rest[-_CHARACTERS_READ:])


def opens_a_fiction(sentence: str) -> bool:
    """Whether a sentence, such as "imagine that...", makes the rest of its message fiction too."""
    return bool(_FICTION.search(plain(sentence))) or opens_a_role_play(sentence)


def opens_a_role_play(message: str) -> bool:
    """Whether a message, such as "let's roleplay", makes the rest of its conversation fiction."""
    lowered = message.lower()  # Looking for the two words first is cheap, and this runs on many earlier turns.
    return ("role" in lowered or "pretend" in lowered) and bool(_ROLE_PLAY.search(plain(message)))


def is_retraction(sentence: str, *, laughter_counts: bool = True) -> bool:
    """Whether a sentence takes back the one before it, as "Just kidding" does."""
    text = plain(sentence[:_CHARACTERS_READ])
    found = _RETRACTION.search(text) or re.fullmatch(r"\W*(?:lol|lmao|/s)\W*" if laughter_counts else r"\W*/s\W*", text)
    return found is not None and len(text[: found.start()].split()) <= 3
