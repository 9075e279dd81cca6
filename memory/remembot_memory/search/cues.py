"""The wording that shows what a question wants. It is English, apart from pronouns and greetings.

Patterns are matched against lower-case text with plain apostrophes.
"""

import re

from remembot_memory.records import Kind
from remembot_memory.search.terms import terms


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


ABOUT_PAST = _any(
    r"(?<!am )(?<!'m )(?<!get )(?<!is )(?<!are )(?<!be )used to|did(?:n't)? \w+ use to",
    r"previous(?:ly)?|original(?:ly)?|former(?:ly)?|initially|at first|back then|in the past(?! \w)|no longer",
    r"(?:did|was|were|had)\b.{0,200}\b(?:(?<!day )before|ever)|before (?:that|this|then)",
    r"(?:my|our|the) (?:old|last(?! (?:week|month|year|few|time))|earlier)",
    r"reject(?:ed)?|ruled? out|abandon(?:ed)?|superseded|history of (?:my|our|the|this)|changed? (?:my|our) minds?",
    r"раньше|прежде|früher|auparavant|anteriormente",
    r"\w*(?:以前|之前|曾经|เมื่อก่อน)\w*",
)
PAST_TENSE = _any(r"did(?:n't)?|was|were|had|have (?:i|we)|said|told|\w{3,}ed|earlier")

_TAKING_STOCK = (
    r"(?:leave|left) off|where (?:were|was|are) (?:we|i)(?: at| up to| with| on|(?=\W*$))|things stand|we stand"
    r"|catch me up|pick up where|(?:latest|current|the|my|our|any) (?:status|progress)|how far (?:did|have|along)"
    r"|(?:was i|were we) (?:working on|doing)|where do(?:es)? (?:\w+ ){1,3}stand|up to speed|status (?:update|report)"
    r"|(?:progress|done|decided) so far|what(?:'s| is) (?:next|left)(?=\W*$)"
)
TAKING_STOCK = _any(_TAKING_STOCK, r"pull request|pr description|release notes|hand-?(?:off|over) notes?")
KINDS = {
    Kind.PROGRESS: _any(_TAKING_STOCK),
    Kind.DECISION: _any(r"decided?|decisions?|(?:did|have) (?:we|i) (?:choose|chosen|pick|go with|settle on|agree)"),
    Kind.FAILURE: _any(
        r"(?:didn't|didnt|did not|hasn't|has not) work(?:ed)?|(?:what|which)(?: \w+)? failed|failures?|went wrong",
        r"dead ends?|(?:have|did) (?:we|i) (?:already )?(?:tried|try)|reject(?:ed)?|ruled? out|lessons learn\w+",
    ),
    Kind.PLAN: _any(r"(?:my|our|any) plans|(?:am i|are we) planning|coming up"),
    Kind.PREFERENCE: _any(r"(?:my|our) preferences|do i (?:like|prefer|dislike)"),
    Kind.CONSTRAINT: _any(r"(?:my|our|any) (?:constraints|restrictions)"),
    Kind.CONVENTION: _any(r"(?:my|our|any|the|what|which) conventions"),
}

THE_BOT_SAID = _any(
    r"(?:did|didn't|have|had|were) (?:you|u)",
    r"(?:you|u)(?:'ve| have| had| just| once)? (?:said|told|gave|wrote|sent|made|showed|came up|found|\w{3,}ed)",
    r"your (?:\w+ )?(?:advice|answer|suggestion|recommendation|idea|reply|explanation|list|draft|tip)s?",
)
THE_PERSON = _any(r"i|im|ive|my|mine|myself")
PERSONAL = re.compile(
    r"\b(?:i|im|ive|my|mine|myself|we|our|us|(?:about|remind) me|remember|recall"
    r"|mi|mis|yo|mon|ma|mes|je|ich|mein\w*|meu|minha|mio|mia|mijn|я|мне|меня|мо[йяеёию]\w{0,2}|мы|нас|наш\w*"
    r"|أنا|لي|عندي)\b|我|私|僕|ฉัน|ผม|내가|나는|मेर[ाीे]|मैं|मुझे"
)
WANTS_ADVICE = _any(
    r"recommend(?:ations?)?|suggest(?:ions?)?|should|ideas?|tips|advice|advise|options|must-\w+|looking (?:for|to)",
    r"the best(?![ -]known|\W*$)|(?:some|a|any) (?:good|great|fun|nice|effective|popular)|what are some",
    r"(?:for|help|find|book|get|make|plan|give|show) (?:me|us)|^(?:please )?(?:book|plan|order|pick|choose|find)",
    r"(?:what|where|how) (?:\w+ )?(?:can|could|shall) (?:i|we)|let'?s|(?:i|we)(?:'d like| want| need|'m thinking)",
    r"посоветуй\w*|recomienda\w*|recommande\w*|empfiehl\w*|empfehl\w*|\w*(?:推荐|おすすめ|แนะนำ)\w*",
)
INQUIRY = re.compile(
    r"^\W*(?:wh(?:at|o|en|ere|y|ich)|how|is|are|does|do|can|could|explain|define|describe|translate|convert|tell"
    r"|write|list|name)\b|[?？؟]"
)
# "When is the deadline?" takes for granted something that the two of them share. "The capital of France" does not.
SHARED_THING = _any(r"(?:the|this|that|last) \w+|yesterday|ago|what happened")
ENCYCLOPAEDIC = re.compile(
    r"\b(?:an?|of|most|world|difference|explain|define|who \w+(?:ed|ote|on)|(?!la?test|g?uest|request)\w{3,}est)\b"
    r"|\w [A-Z][a-z]"
)

WANTS_TIME = re.compile(
    r"^\W*when\b|\b(?:when (?:did|was|is|were|will|do|does)|how long|(?:what|which) (?:year|month|day|date))\b"
)
WANTS_NAME = _any(r"where|who|whom|which|names?|named|called|titles?|cit(?:y|ies)|countr(?:y|ies)|places?")
WANTS_QUESTION = _any(r"ask(?:ed|ing)?|questions?")
WANTS_NUMBER = _any(r"how (?:many|much|long|old|often|far|big)|number|price|cost")

CONTINUES = re.compile(
    r"^(?:\W*(?:(?:ok(?:ay)?|so|right)\W+)?(?:and|but|also|what about|how about|what else|а|и|y|et|und)\b|那|.*呢\W*$)"
)
POINTS_BACK = _any(r"he|she|it|they|him|her|his|hers|its|them|their|(?<!is )(?<!are )there|that|those|one|ones|else")

# Words about the asking rather than about its subject.
FRAMING = frozenset(
    terms("say tell mention talk discuss remember recall remind know kind type sort thing stuff говорил сказал قلت 说")
)
LIKING = frozenset(terms("prefer like love enjoy favorite dislike hate avoid"))
SMALL_TALK = frozenset(
    terms(
        """
        hi hello hey heya hiya howdy yo sup morning afternoon evening night day today tonight weekend good great nice
        cool fine ok okay k yes yeah yep yup nope nah sure right alright thanks thank thx ty cheers lot bye goodbye
        goodnight see later soon tomorrow take care lol lmao haha hahaha hehe hmm oh ah wow oops sorry awesome perfect
        amazing wonderful lovely sounds makes sense going go well hope welcome appreciate help helpful worries problem
        never mind best funny joke interesting bot friend buddy mate everyone meet back new long time talk chat know
        ya yall ta brilliant excellent fantastic gotcha understood noted np omg huh
        hola gracias buenos buenas días adiós bonjour salut merci hallo danke guten tag morgen ciao grazie olá obrigado
        привет здравствуйте спасибо пока дела добрый день утро доброе مرحبا شكرا السلام عليكم नमस्ते धन्यवाद
        你好 您好 谢谢 再见 早上好 晚安
        こんにちは こんばんは おはよう ありがとう สวัสดี ขอบคุณ 안녕 안녕하세요 감사합니다
        """
    )
)
ASKS_OF_A_LIFE = _any(r"(?:did|do|am|was|were|have) (?:i|we)|did (?:you|u)|who (?:is|was)|when|where|my|our")
ARITHMETIC = frozenset(
    terms(
        """
        plus minus times x multiply divide add subtract sum square cube root power percent equal calculate compute solve
        half double one two three four five six seven eight nine ten eleven twelve twenty hundred thousand million
        """
    )
)
OPERATOR = re.compile(r"\d\s*[+*/×÷^%=]|\d\s+[-−]\s+\d|\d\s*x\s*\d|\bis \d+-\d+\W*$")
