"""What a value looks like, whatever the words round it."""

import re

from remembot_memory.text.redaction.words import COMMON, FILL_IN, IN_VARIABLES, KEYWORDS, PASSWORD, TOPICS, is_label

_TEMPLATE = re.compile(
    r"\$(?:[A-Za-z_:]+|[A-Z][A-Z0-9]*_[A-Z0-9_]+|\d)|[$#%]?\{.*|\$\(.*|<[^>]*>?|\[[^\]]*\]?|%\(?\w*(?:%|\)s)|%\w|%\w+\(.*%"
    r"|![a-z]+|![A-Z][A-Za-z]{2,5}|ENC[(\[].*|[A-Z][A-Z0-9]*(?:_[A-Z]+)+|.*(?:(?i:x{5})|\*{3}|•{3}|\.{3}|…|EXAMPLE).*|[xX]+"
)
_CALL = re.compile(
    r"[A-Za-z_$][\w.:$?>-]*[(\[](?:[bfr]{0,2}[\"'$].*|[A-Za-z_.(\[]*(?:=\w+|\d{1,3})?(?:[)\]][\w.()\[\];,!]*)?,?)"
    r"|(?:self|this|os|process|req|request|settings|config|env|var|args|secrets|import)\.[\w.!]+"
)
_PLACE = re.compile(r"[a-z]+://.*|www\..*|(?:~|\.{1,2})?(?:/[a-z.][\w.-]*)+/?|[A-Z]:\\.*")
_PART = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+")
_ALGORITHM = re.compile(
    r"(?i:(?:sha|md|aes|rsa|des|wpa|wep|tls|ssl|hmac|pbkdf|argon|blake|chacha|base|utf|oauth|ed|hs|rs|es|rfc|iso|fido"
    r"|scram-sha|hmac-sha|ntlmv|x)[-_]?(?:[1-5]|8|16|20|32|58|64|128|192|256|384|509|512|2048|4096|25519)"
    r"(?:id|[bid])?(?:[-_/+][a-z0-9]+)*|[bs]crypt|argon|1password|lastpass|bitwarden|keepass\w{0,2}|dashlane|2fa|mfa)"
)
_DATE_OR_VERSION = re.compile(
    r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?|\d\d?[./]\d\d?[./]\d{2,4}|\d\d?-\d\d?-\d{4}|v?\d{1,3}(?:\.\d{1,3})+[a-z]?"
    r"|\d\d?(?::\d\d)+(?:[ap]m)?|\d\d?h\d\d|-?\d{1,3}\.\d{4,}"  # A time, and a coordinate.
)
_QUANTITY = re.compile(r"\d{1,4}(?:-\d{1,3})?\+?-?([^\W\d]+)(?:-[^\W\d]+)*")
_NAME = re.compile(
    r"[A-Z]{1,8}[-#]?\d+|[A-Z]+(?:[-_][A-Z]*\d+)+|0x[0-9A-Fa-f]{1,8}|[#@].*|[\w.+-]+@[\w-]+(?:\.[A-Za-z]{2,})+"
    r"|\w+@\d+\.[\d.]+|(?:root|pi|ubuntu|git)@[a-z].*|[a-z][a-z0-9_.-]*(?:/[a-z0-9_.-]+)+|(?i:ctrl|alt|cmd|shift)\+.*"
    r"|[\w&./-]+\.(?:[a-z]{2,4}|mp[34]|m4a|7z)(?:[/:].*)?"
    r"|(?i:(?:c\+\+|windows|win|outlook|chrome|server|office|microsoft|o|m|iphone|ipad|ios|macos|android|galaxy|pixel|ubuntu|debian|python|java|php"
    r"|node|postgres|mysql|playstation|xbox|fritz!?box|thinkpad|auth|web|gpt|covid)[-_]?[a-z]?\d[\d.]{0,4}[a-z]{0,3})"
)
_SIGN = re.compile(r"[!@#$%^&*+=?~]")
_SYNTAX = re.compile(r"""[\s"`(\[\]{}<\\]""")
_SWITCH = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)")


def parts(name: str) -> list[str]:
    """The words of a name in snake, kebab or camel case."""
    return [part.lower() for part in _PART.findall(name)]


def is_stand_in(value: str) -> bool:
    """A template, a mask, a call, a path or a word from documentation: what stands where a secret would."""
    if (
        not any(map(str.isalnum, value))
        or _TEMPLATE.fullmatch(value)
        or _CALL.fullmatch(value)
        or _PLACE.fullmatch(value)
    ):
        return True
    words = parts(value)
    if any(map(str.isdecimal, words)) or _SIGN.search(value):
        return False
    return (
        is_label(value.lower())
        or not FILL_IN.isdisjoint(words)
        or all(word in COMMON or word in KEYWORDS or word in TOPICS or is_label(word) for word in words)
    )


def is_variable(value: str) -> bool:
    """For a value without quotes: whether a programmer would have given a variable that name."""
    named = re.fullmatch(r"[A-Za-z_][A-Za-z_.]*\d?", value)
    return bool(named) and any(word in IN_VARIABLES or is_label(word) for word in parts(value))


def is_term(value: str) -> bool:
    """An algorithm, a date, a version or a quantity: what people say about a secret."""
    quantity = _QUANTITY.fullmatch(value.lower())
    if quantity and (quantity[1] in COMMON or len(quantity[1]) <= 2):
        return True
    return bool(_ALGORITHM.fullmatch(value) or _DATE_OR_VERSION.fullmatch(value))


def is_name(value: str) -> bool:
    """A product, a ticket, an address or a file. It is a secret only where the words say so outright."""
    return bool(_NAME.fullmatch(value))


def is_mixed(value: str) -> bool:
    """Letters with a digit or a sign, as no word has."""
    return any(map(str.isalpha, value)) and (
        any(map(str.isdecimal, value)) or bool(_SIGN.search(value.rstrip("!?").strip("*")))
    )


def is_unlike_a_word(value: str) -> bool:
    """Mixed, and neither a known name nor a piece of code."""
    return len(value) >= 5 and is_mixed(value) and not (is_name(value) or is_term(value) or _SYNTAX.search(value))


def is_strong(value: str) -> bool:
    """Letters, digits and a sign, as password rules ask for."""
    has_all = all(re.search(each, value) for each in ("[a-z]", r"\d", "[!@#$%^&*]"))
    return len(value) >= 8 and has_all and is_unlike_a_word(value) and not re.search("[=/,;]", value)


def is_like_a_password(value: str) -> bool:
    """Strong, or in one of the other common forms, which a username can have too: "Orchid_5590", "Tr0ub4dor"."""
    is_word_and_number = re.fullmatch(r"[^\W\d]{4,}(?:-[^\W\d]+)*[._-]?\d{2,}[a-z]{0,3}[!?.*]*|[^\W\d_]{8,}\d", value)
    is_scrambled = (
        8 <= len(value) <= 20 and len(_SWITCH.findall(value)) >= 3 and value not in (value.lower(), value.upper())
    )
    return is_strong(value) or (bool(is_word_and_number or is_scrambled) and is_unlike_a_word(value))


def is_random(value: str) -> bool:
    """Made by a machine: it changes between letters and digits, or between cases, more often than a name does."""
    if len(value) < 12 or re.fullmatch(r"(?:[A-Z]{0,3}+[a-z]{3,}+\d?+){3,}+", value):
        return False
    return bool(
        len(_SWITCH.findall(value)) >= 4
        or len(re.findall("[a-z][A-Z]", value)) * 6 >= len(value)
        or re.search(r"(?=[A-Za-z]{0,19}\d)(?=\d{0,19}[A-Za-z])[A-Za-z0-9]{20}", value)
    )


def digits_of(value: str) -> str:
    """The digits of a number that may be written in groups, or nothing if it is no number."""
    digits = re.sub("[ .-]", "", value)
    return digits if digits.isdecimal() and not _DATE_OR_VERSION.fullmatch(value) else ""


def fits_as_number(group: str, digits: str, *, firmly: bool) -> bool:
    """Whether a label of that group can name so many digits. `firmly` says that the words tie the two together."""
    match group:
        case "password" | "passphrase" | "password_is":
            return len(digits) >= (4 if firmly else 6)
        case "maybe_password":
            return len(digits) >= 6 and firmly
        case "pin":
            return 4 <= len(digits) <= 8
        case "security_code":
            return 3 <= len(digits) <= 8
        case "card":
            return 15 <= len(digits) <= 19 and 2 <= int(digits[0]) <= 6
    return False


def is_key(value: str, *, firmly: bool, surely: bool) -> bool:
    """`firmly` says that the words tie the value to its label, and `surely` that the label has no other meaning."""
    if (
        is_name(value) or _SYNTAX.search(value) or re.fullmatch("0x[0-9A-Fa-f]{40}", value)
    ):  # A wallet's public address.
        return False
    if is_random(value) and (firmly or len(value) >= 16):
        return True
    return firmly and len(value) >= 8 and is_mixed(value) and (surely or not re.search("[_:/.-]", value))


def is_joined(value: str) -> bool:
    """Three or more words run together: "MyDogRex", "copper-lantern-fig"."""
    words = parts(value)
    return (
        len(words) >= 3
        and len(value) >= 10
        and words[0] not in TOPICS
        and not is_name(value)
        and not re.search("[/(]", value)
    )


def is_sentence(value: str) -> bool:
    """For a value in quotes: whether it reads as a message, such as "Enter your password"."""
    words = value.lower().rstrip(".!?:").split()
    if len(words) > 1 and not is_mixed(value) and not PASSWORD.isdisjoint(words):
        return True
    return 2 * sum(word in COMMON or word in TOPICS or is_label(word) for word in words) > len(words)
