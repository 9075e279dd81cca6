"""Secrets that their own form gives away: a provider's key, a card number, a password in a URL or a command.

Every pattern starts at a literal or a token's edge, and repeats within bounds or possessively, so time stays linear.
"""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from remembot_memory.text.redaction import shapes, words


@dataclass(frozen=True, slots=True)
class _Format:
    kind: str
    pattern: re.Pattern[str]
    """Its group `secret` is what goes."""
    confirms: Callable[[re.Match[str]], bool]


def known_formats(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each."""
    for each in _FORMATS if _LONG_TOKEN.search(text) else _SHORT_FORMATS:
        position = 0
        while match := each.pattern.search(text, position):
            if each.confirms(match):
                yield *match.span("secret"), each.kind
                position = match.end("secret")
            else:
                position = max(match.start("secret"), match.start() + 1)


def _format(kind: str, pattern: str, confirms: Callable[[re.Match[str]], bool] = bool) -> _Format:
    return _Format(kind, re.compile(pattern), confirms)


def _token(kind: str, *forms: str) -> _Format:
    return _format(kind, rf"(?<![A-Za-z0-9])(?P<secret>{'|'.join(forms)})", _is_random)


def _is_random(match: re.Match[str]) -> bool:
    """Tells a key from a mask, and from a hyphenated or dotted name, which has no long run of mixed characters."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", match["secret"])
    is_mixed = any(len(run) >= 20 or not re.fullmatch(r"\d+|[A-Z]?[a-z]+\d?|[A-Z]+", run) for run in runs)
    return is_mixed and not re.search(r"(?i:x{8})|EXAMPLE", match["secret"])


def _is_a_value(match: re.Match[str]) -> bool:
    return not shapes.is_stand_in(match["secret"])


def _is_mixed(match: re.Match[str]) -> bool:
    return _is_a_value(match) and shapes.is_unlike_a_word(match["secret"])


def _is_a_key(match: re.Match[str]) -> bool:
    return _is_a_value(match) and shapes.is_key(match["secret"], firmly=True, surely=True)


def _is_a_login(match: re.Match[str]) -> bool:
    """Whether it is a name, a colon and a password in Base64."""
    encoded = match["secret"].rstrip("=")
    decoded = b64decode(encoded + "==").decode("latin-1") if len(encoded) % 4 != 1 else ""
    return ":" in decoded and decoded.isascii() and decoded.isprintable()


def _is_strong(match: re.Match[str]) -> bool:
    """Names of people, projects and files are redacted by themselves too, and join their words with signs."""
    value = match["secret"]
    return (
        _is_mixed(match)
        and shapes.is_strong(value.rstrip("!"))
        and not value.islower()
        and not re.search("[_.-]", value)
    )


# Issuers' prefixes at their usual lengths. That leaves out ISBNs, IMEIs, timestamps and Discord's 17 to 19 digit ids.
_CARD = re.compile(r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6\d{3})\d{12}|3[47]\d{13}|3[068]\d{12}")


def _is_a_card(match: re.Match[str]) -> bool:
    digits = [int(character) for character in match["secret"] if character.isdecimal()]
    if not _CARD.fullmatch("".join(map(str, digits))):
        return False
    if _THEN_EXPIRY.match(match.string, match.end()):
        return True
    luhn = sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    # One order number in ten passes the check too.
    before = shapes.parts(match.string[max(match.start() - 30, 0) : match.start()])
    named = [word for word in before if word not in words.COMMON][-2:]
    return luhn % 10 == 0 and words.THINGS.isdisjoint(named)


_B64 = "[A-Za-z0-9_-]"
_KEY_BLOCK = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_ARGUMENT = r"""[\"']?(?P<secret>(?<=\")[^\"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s\"'`-][^\s\"'`]{0,200})"""
_SAME_COMMAND = r"(?: [^\s|;]{1,100}+){0,12}? "
_BETWEEN = r"[\s,;|/:()，、-]{1,5}"
_EXPIRY = r"(?:[^\W\d]{1,12}[ .:：]{0,2}){0,3}?(?:0?[1-9]|1[0-2]) ?[/|.-] ?(?:20)?[2-4]\d(?!\d)"
_THEN_EXPIRY = re.compile(_BETWEEN + _EXPIRY)
_LONG_TOKEN = re.compile(r"[!-~]{16}|-----BEGIN|B(?:asic|earer) ")

# These need no long token, which ordinary chat seldom has.
_SHORT_FORMATS = (
    _format(
        "connection string",
        r"://[^\s:/@]{0,100}+:(?P<secret>[^\s/]{1,200}|(?!\d+/)[^\s@]{1,200})@(?=[\w\[])",
        _is_a_value,
    ),
    _format(
        "card number",
        r"(?=\d)(?<![A-Za-z\d/=#+@_-])(?<!\d\.)"
        r"(?P<secret>\d{14,16}|\d{4}(?P<gap>[ .-])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5}))"
        r"(?![A-Za-z\d]|-\w{5})",
        _is_a_card,
    ),
    # Found on the pass after the card's number: next to it, or after its expiry date.
    _format(
        "security code",
        rf"\[removed: card number\](?:{_BETWEEN}{_EXPIRY}{_BETWEEN}(?:[^\W\d]{{1,12}}[ :]{{1,2}}){{0,3}}?|{_BETWEEN})"
        rf"(?P<secret>\d{{3}}|(?!20)\d{{4}})(?![\w/]|[.,]\d| ?[€$£]| (?:{words.any_of(words.UNITS)})\b)",
    ),
    _format("ID number", r"(?i:\b(?:ssn|social security(?: number)?)\b)\D{1,12}(?P<secret>\d{3}[ -]?\d\d[ -]?\d{4})\b"),
    _format(
        "password",
        rf"(?:(?:mysql|mariadb)\w{{0,9}}{_SAME_COMMAND}-p|(?:7z|unrar){_SAME_COMMAND}-p|sshpass -p ?"
        rf"|(?:login|mongo\w{{0,9}}){_SAME_COMMAND}-p |redis-cli{_SAME_COMMAND}-a |(?:sqlcmd|zip){_SAME_COMMAND}-P "
        rf"|ldap[a-z]{{3,6}}{_SAME_COMMAND}-w |(?:curl|wget){_SAME_COMMAND}(?:-u ?|--user[ =])[\"']?[^\s:]{{1,100}}:"
        rf"|smbclient{_SAME_COMMAND}-U ?[^\s%]{{1,100}}%|htpasswd -\w{{0,3}}b\w{{0,3}} (?:\S{{1,100}} ){{2}}"
        rf"|IDENTIFIED (?:WITH \w{{1,40}} )?BY |(?:identified by|SecureString) (?=[\"'])){_ARGUMENT}",
        _is_a_value,
    ),
    _format(
        "password", rf"echo {_ARGUMENT}[\"']? ?\| ?(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{{0,99}}-stdin)", _is_a_value
    ),
    # A name and its password: as the arguments of a call, or after an email address.
    _format(
        "password",
        rf"(?:[Ll]ogin|[Aa]uth(?:enticate)?|Credentials?) ?=? ?\([^\s,()]{{1,100}}, ?(?=[\"']){_ARGUMENT}",
        _is_a_value,
    ),
    _format(
        "password",
        r"@[\w.-]{1,60}\.[a-z]{2,6}(?: ?[/:|] ?| and )(?P<secret>[^\s/,]{5,60}[^\s/,.])(?![^\s,.])",
        _is_mixed,
    ),
    _format(
        "password",
        r"(?:mysqli|[Cc]onnect(?:ion)?|PDO|FTP|jwt\.(?:sign|verify|encode|decode)|WiFi\.begin)"
        r"\([^\n()\[]{1,200}?, ?[\"'](?=[^\s\"']{0,60}\d)(?P<secret>[^\s\"':/]{6,60})[\"']",
        _is_mixed,
    ),
    # What follows any option, or what a browser is told to type, if it has all that password rules ask for.
    _format(
        "password",
        r"(?: -[A-Za-z] [\"']?|(?:[Kk]eys|fill|type)\([\"'])(?P<secret>[A-Za-z][\w!@#$%^&*]{7,39}+)(?![^\s\"'])",
        _is_strong,
    ),
    # A message that is nothing else, as when it answers a question.
    _format("password", r"\A\s*+(?P<secret>[!-~]{8,40}+)\s*+\Z", _is_strong),
)
_FORMATS = (
    # A key whose end was cut off takes its headers and its lines of Base64 with it.
    _format(
        "private key",
        rf"(?P<secret>-----BEGIN {_KEY_BLOCK}(?:(?:[^-]|-(?!----))*+-----END {_KEY_BLOCK}"
        r"|(?:(?:\s|\\n)*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): .*))++))",
    ),
    _token("private key", r"AGE-SECRET-KEY-1[A-Z0-9]{58,}+", r"[xyz]prv[A-Za-z0-9]{100,}+"),
    _token("GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}+", r"github_pat_[A-Za-z0-9_]{30,}+"),
    _token("Slack token", rf"(?:xox[a-z]|xapp)-\d{_B64}{{10,}}+"),
    _format("Slack token", r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[A-Za-z0-9/]{20,}+)"),
    _format("Discord token", rf"discord(?:app)?\.com/api/(?:v\d\d?/)?webhooks/\d{{17,20}}/(?P<secret>{_B64}{{30,}}+)"),
    _format("login token", rf"(?<!{_B64})(?P<secret>eyJ{_B64}{{8,}}+\.{_B64}{{2,}}+(?:\.{_B64}++){{1,3}}+)"),
    _token("Discord token", rf"[MNO]{_B64}{{22,27}}\.{_B64}{{6}}\.{_B64}{{27,110}}+"),
    _format("Telegram token", rf"(?<!\d)(?P<secret>\d{{6,12}}(?::|%3A)(?:AA{_B64}{{30,}}+|{_B64}{{35}}(?!{_B64})))"),
    _token("cloud key", r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])", r"LTAI[A-Za-z0-9]{12,20}(?![A-Za-z0-9])"),
    _token("cloud key", rf"AIza{_B64}{{35,}}+", rf"(?:GOCSPX-|ya29\.){_B64}{{20,}}+", r"do[por]_v1_[A-Za-z0-9]{64,}+"),
    _format("cloud key", r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=(?P<secret>[A-Za-z0-9%+/=]{30,}+)"),
    _token(
        "API key",
        rf"(?:sk|xai|pplx|nvapi|glpat|glrt|gldt|tvly|xkeysib|sq0atp|sq0csp|PMAK|NRAK)-{_B64}{{20,300}}+",
        rf"pypi-AgE{_B64}{{50,}}+",
        r"(?:[sr]k_(?:live|test)|whsec|hf|gsk|npm|r8|shpat|shpss|lin_api|ntn)_[A-Za-z0-9]{20,300}+",
        r"(?:secret|sbp|nfp|glsa)_[A-Za-z0-9]{32,300}+",
        rf"(?:dckr_pat_|figd_|hvs\.|dp\.(?:st|pt)\.|ATATT3|sntry[su]_){_B64}{{20,300}}+",
        r"(?:key-|dapi|SK)[0-9a-f]{32}(?![0-9A-Za-z])|[0-9a-f]{32}-us\d\d?\b",
        rf"SG\.{_B64}{{22}}\.{_B64}{{43,300}}+",
    ),
    _format(
        "login token",
        r"(?:Bearer|(?i:authorization[\"']?: ?[\"']?(?:basic|bearer|token|bot))) (?P<secret>[\w.~+/=-]{8,2000})",
        _is_a_key,
    ),
    _format("login token", r"Basic (?P<secret>[A-Za-z0-9+/]{8,2000}={0,2})(?![\w-])", _is_a_login),
    _format("login token", r"://(?P<secret>[\w-]{20,200}+)@", _is_random),
    # A line of .pgpass.
    _format("password", r"(?m:^)[\w.*-]{1,99}+:\d{4,5}:(?:[A-Za-z*][\w-]{0,63}+:){2}(?P<secret>\S{3,99})", _is_mixed),
    _token("Remembot key", r"rmb[0-9a-f]{48}"),
    *_SHORT_FORMATS,
)
