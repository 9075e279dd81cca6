"""Secrets that a sentence gives away: "the password I use for gmail is …", "… is my PIN".

The words round a label say how firmly each value nearby is tied to it. The weaker the tie, the more the value itself
must look like a secret.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import pairwise, takewhile

from remembot_memory.text.redaction import passphrases, shapes, words
from remembot_memory.text.redaction.tokens import Span, Token, tokens_of, value_end
from remembot_memory.text.redaction.words import Label

# How far a label reaches, in characters.
_AHEAD, _BEHIND = 400, 120
_SENTENCES_AHEAD, _LONGEST_SUBJECT, _POSTAL_DIGITS = 2, 6, 6
_BEFORE_A_VERB = words.FILLERS - words.CHANGED
_BEFORE_A_VALUE = (words.OF | words.FILLERS | words.IS) - words.DETERMINERS
_PREPOSITIONS = words.OF | words.TO
_DESCRIBING = words.COMMON | words.OTHERS
_AS = words.AS - words.OF
# What follows a label that is only part of a name, or of encoded data. Digits alone are a value: "pin4821".
_INSIDE_A_NAME = re.compile(r"(?<=[A-Za-z])(?!\d{3,}(?![A-Za-z\d]))(?:[A-Za-z\d_}>@]|[/+-][A-Za-z\d/+_-]{16})")
# A short or capitalised word that opens a sentence by itself: "Sorry, that's my password".
_INTERJECTION = re.compile(r"[^\W\d]{,7}|[A-Z][^\W\d]+")


class Tie(IntEnum):
    """How firmly the words tie a value to a label."""

    NONE = 0
    """Said to be something else: "for the user X"."""
    LOOSE = 1
    """Somewhere after the label."""
    NEAR = 2
    """In the label's clause, or by itself after it: "пароль от почты X"."""
    IMPLIED = 3
    """Right after the label, or after "it is"."""
    STATED = 4
    """As in "the password for the wifi is X"."""


# What each tie is worth when the label has other meanings, as "pass" and "clave" do.
_UNSURE_TIES = {Tie.STATED: Tie.IMPLIED, Tie.IMPLIED: Tie.IMPLIED, Tie.NEAR: Tie.LOOSE}


def said(text: str, label: Label, start: int, end: int) -> list[Span]:
    """Where the values are that the text between `start` and `end` gives for `label`."""
    if _INSIDE_A_NAME.match(text, label.end):
        return []
    before = list(tokens_of(text, max(label.start - _BEHIND, start), label.start))
    after = _following(text, label, min(label.end + _AHEAD, end))
    if label.group == "pin" and _is_in_an_address(text[label.start : label.end], before, after):
        after = [token for token in after if len(shapes.digits_of(token.text)) != _POSTAL_DIGITS]
    # "It opens with password X" needs no verb, and nor does a password after a username.
    follows_with = label.group == "password" and any(token.word in words.WITH for token in before[-1:])
    if follows_with or (label.group in ("password", "maybe_password") and _follows_a_username(before)):
        label = replace(label, group="password_is")
    found = _after_label(text, label, before, after) or _before_label(label, before, after)
    if found or label.group not in words.PASSWORD_GROUPS:
        return found
    sentence_start = max((index + 1 for index, token in enumerate(before) if token.kind == "stop"), default=0)
    sentence = list(takewhile(lambda token: token.kind != "stop", after))
    return [*passphrases.anywhere(label, before[sentence_start:]), *passphrases.anywhere(label, sentence)]


def _after_label(text: str, label: Label, before: Sequence[Token], after: Sequence[Token]) -> list[Span]:
    found: list[Span] = []
    for index, tie in _ties(after, before, stated=label.group == "password_is"):
        token, rest = after[index], after[index + 1 :]
        if found and token.start < found[-1][1]:
            continue
        if phrase := _passphrase(label, after, index, tie):
            found.append((token.start, phrase[-1].end))
        elif _is_secret(label.group, token, tie, after[index - 1].text if index else "", rest):
            found.append((token.start, token.end if rest or token.kind == "quoted" else value_end(text, token.end)))
    return found


def _passphrase(label: Label, after: Sequence[Token], index: int, tie: Tie) -> list[Token]:
    """The plain words from `index` on, if they are a password. Unless they are said to be one, it takes three."""
    if tie is Tie.STATED:
        return passphrases.at_start(label, after[index:], fewest=1)
    # "With spaces" and "four words" show that someone is dictating.
    is_dictated = label.group == "passphrase" or any(token.word in words.SPELLING for token in after[:16])
    lead = next((token for token in reversed(after[:index]) if token.is_link or token.word not in words.FILLERS), None)
    if tie is Tie.NONE or not lead or not (lead.is_link or (is_dictated and (not lead.word or lead.word in words.TO))):
        return []
    phrase = passphrases.at_start(label, after[index:], fewest=3)
    # "My mother's birth year" describes a password.
    describes = any(token.word in _DESCRIBING or "'" in token.word for token in phrase)
    return [] if describes and after[index - 1].word in words.DETERMINERS and not is_dictated else phrase


def _before_label(label: Label, before: Sequence[Token], after: Sequence[Token]) -> list[Span]:
    """As in "X is my wifi password", "use X as the PIN" and "I typed X, but it says wrong password"."""
    if after and after[0].is_link and after[0].word.isascii():
        return []
    if named := _named_first(before):
        is_a_quoted_phrase = named[-1].kind == "quoted" and " " in named[-1].text
        if _is_secret(label.group, named[-1], Tie.IMPLIED if is_a_quoted_phrase else Tie.NEAR, "", []):
            return [(named[-1].start, named[-1].end)]
        is_whole_label = not after or after[0].ends_clause or after[0].word in words.OF
        if is_whole_label and len(named) != 2 and passphrases.at_start(label, named, fewest=1) == named:
            return [(named[0].start, named[-1].end)]
    return [
        (token.start, token.end)
        for index, token in enumerate(before)
        if _was_typed(label.group, token, before[index - 1].word if index else "", before[index + 1 :])
    ]


def _was_typed(group: str, token: Token, previous: str, rest: Sequence[Token]) -> bool:
    value = token.text
    if group == "pin" and previous in words.USES | words.WITH:
        return _is_secret(group, token, Tie.NEAR, previous, rest) and all(each.ends_clause for each in rest[:1])
    if group not in words.PASSWORD_GROUPS or shapes.is_stand_in(value) or "=" in value:
        return False
    if previous in words.USES:
        return shapes.is_unlike_a_word(value)
    # "jsmith42" and "Synology920" name an account and a product, unless a word leads to them as to a value.
    is_a_name = value.islower() or previous in words.OTHERS or (value.isalnum() and previous not in _BEFORE_A_VALUE)
    return shapes.is_strong(value) if is_a_name else shapes.is_like_a_password(value)


def _following(text: str, label: Label, end: int) -> list[Token]:
    """Up to a secret that was removed already, so that a second pass looks no further than the first."""
    is_quoted = text[label.start - 1 : label.start] == text[label.end : label.end + 1] in ('"', "'", "`")
    return list(takewhile(lambda token: token.kind != "removed", tokens_of(text, label.end + is_quoted, end)))


def _is_in_an_address(label: str, before: Sequence[Token], after: Sequence[Token]) -> bool:
    if any(token.word in words.LOCKED for token in (*before[-2:], *after[:4])):
        return False
    follows_a_town = len(before) > 1 and before[-1].text in ",-(" and before[-2].text.istitle()
    return follows_a_town or not words.ADDRESS.isdisjoint([label.lower(), *(each.word for each in (*before, *after))])


def _follows_a_username(before: Sequence[Token]) -> bool:
    """As in "user ana, pass X". Without a sign between the words, it may be a sentence about a user."""
    named = [token.word for token in before[-5:] if token.word]
    has_a_sign = not all(token.word for token in before[-3:])
    return has_a_sign and len(named) > 1 and named[-2] in words.USERS and named[-1] not in words.COMMON


def _ties(after: Sequence[Token], before: Sequence[Token], *, stated: bool) -> Iterator[tuple[int, Tie]]:
    """Each word after a label, by its index, with how firmly it is tied to the label."""
    changed = any(token.word in words.CHANGED for token in (*before[-6:], *after[:8]))
    subject: list[str] = []
    linked = Tie.STATED if stated else None
    clause, sentence, is_list = 0, 0, False
    for index, token in enumerate(after):
        word = token.word
        if token.kind == "aside":
            continue
        if linked and token.text == "\n":  # The next line may be the value, or a program's next message.
            linked, is_list = min(linked, Tie.IMPLIED), True
        elif token.is_link or (changed and word in words.TO):
            linked = linked or _tie_of_link(subject, clause, sentence, after[0].word)
            if index == 1 and clause and word in words.IT_IS:  # "Guess my password, it's X".
                linked = Tie.STATED
            if word in words.OF:  # "Changed it in" may lead to a place, where "changed it to" cannot.
                linked = min(linked, Tie.IMPLIED)
        elif token.ends_clause:
            subject, linked, clause = [], None, clause + 1
            sentence += token.kind == "stop" and not (is_list and token.text == "\n")
            if sentence > _SENTENCES_AHEAD:
                return
        elif word in words.USES and not clause and before and before[-1].word in _AS:
            linked = Tie.STATED  # "As password I chose X".
        elif word in words.FILLERS and not (word in words.OF and not linked):
            if linked and word in words.DETERMINERS:  # "Is my birthday" describes the value.
                linked = min(linked, Tie.IMPLIED)
        else:
            yield index, linked or _tie_without_link(subject, clause, after[index : index + 2])
            subject, linked = [*subject, word], None


def _tie_of_link(subject: Sequence[str], clause: int, sentence: int, opening: str) -> Tie:
    """For what follows "is" or a colon. `subject` holds the clause's words so far, without fillers.

    `opening` is the word right after the label.
    """
    if not subject:
        return Tie.IMPLIED if clause else Tie.STATED
    if clause:
        return Tie.NONE if sentence or subject[-1] in words.OTHERS or words.is_label(subject[-1]) else Tie.NEAR
    # "For the wifi", "used to" and "I picked".
    if subject[0] in _PREPOSITIONS or subject[0] in words.USES or opening in _BEFORE_A_VERB:
        return Tie.STATED if len(subject) <= _LONGEST_SUBJECT else Tie.IMPLIED
    return Tie.NONE if subject[-1] in words.THINGS else Tie.IMPLIED


def _tie_without_link(subject: Sequence[str], clause: int, tokens: Sequence[Token]) -> Tie:
    """`tokens` are the value and what follows it."""
    if not subject and not clause:
        return Tie.IMPLIED
    if subject and (subject[-1] in words.USES or (not clause and words.WITH.issuperset(subject))):
        return Tie.NEAR
    # "The password for bob42" and "bob42 is locked out" name someone.
    if (subject and subject[-1] in words.BEFORE_A_NAME) or any(token.is_link for token in tokens[1:]):
        return Tie.NONE
    if not subject:
        return Tie.NEAR if tokens[0].text.isdecimal() or all(token.ends_clause for token in tokens[1:]) else Tie.LOOSE
    return Tie.LOOSE if clause or len(subject) > _LONGEST_SUBJECT else Tie.NEAR


def _last_clause(tokens: Sequence[Token]) -> list[Token]:
    return list(takewhile(lambda token: not token.ends_clause, reversed(tokens)))[::-1]


def _named_first(before: Sequence[Token]) -> list[Token]:
    """The words that come before "is my", "as the" or just "my". "That's my" points to the clause before."""
    clause = _last_clause(before)
    for index in range(len(clause) - 1, max(len(clause) - _LONGEST_SUBJECT, -1), -1):
        if clause[index].is_link or clause[index].word in words.AS:
            if clause[index].word in words.IS and all(token.word in words.COMMON for token in clause[: index + 2]):
                earlier = _last_clause(before[: -len(clause) - 1])
                is_an_aside = len(earlier) == 1 and _INTERJECTION.fullmatch(earlier[0].text)
                return [] if is_an_aside or index == len(clause) - 1 else earlier
            if not index:
                break
            named = list(takewhile(lambda token: token.word not in words.USES, reversed(clause[:index])))[::-1]
            named = named[:-1] if named and named[-1].is_link else named
            is_outright = len(named) < index or clause[index].word in words.IS
            return named if is_outright or (named and not named[-1].text.isalpha()) else []
        if clause[index].word in words.OF and clause[index].word not in words.DETERMINERS:
            return []
    return [
        token for token, then in pairwise(clause[-5:]) if then.word in words.DETERMINERS and not token.text.isalpha()
    ]


def _is_secret(group: str, token: Token, tie: Tie, previous: str, rest: Sequence[Token]) -> bool:
    value = token.text
    is_a_word = token.kind == "word" and value.isalpha() and value[1:] in (token.word[1:], value[1:].upper())
    if is_a_word or shapes.is_stand_in(value):
        return False
    if digits := shapes.digits_of(value.rstrip("!#")):
        if rest and rest[0].word in words.UNITS:
            return False
        is_last = not rest or rest[0].ends_clause
        counts_nothing = is_last or group == "card" or (group == "pin" and rest[0].word in words.COMMON)
        is_year = bool(re.fullmatch(r"(?:19|20)\d\d", digits))
        is_tied = tie is Tie.STATED or (tie is Tie.IMPLIED and (is_last or not is_year))
        is_near = tie is Tie.NEAR and counts_nothing and not is_year
        return (is_tied or is_near) and shapes.fits_as_number(group, digits, firmly=is_tied)
    if shapes.is_term(value) or (tie < Tie.STATED and re.match(r"[a-z_-]+=|[A-Za-z_]+=[^=]", value)):
        return False
    match group:
        case "password" | "passphrase" | "password_is":
            return _is_password(token, tie, previous)
        case "maybe_password":
            is_unusual = shapes.is_mixed(value) or (token.kind == "quoted" and tie is Tie.STATED)
            return is_unusual and _is_password(token, _UNSURE_TIES.get(tie, Tie.NONE), previous)
        case "login":
            second = value if previous in ("/", "|") else re.split("[:/]", value + ":")[1]
            is_a_tag = bool(re.fullmatch(r"\w+#\d{4}", value))
            return shapes.is_unlike_a_word(second) or (shapes.is_strong(value) and not is_a_tag)
        case "key" | "maybe_key":
            key = value.replace(" ", "") if token.kind == "word" else value
            is_tied = tie >= (Tie.IMPLIED if group == "key" else Tie.STATED)
            return tie > Tie.LOOSE and shapes.is_key(key, firmly=is_tied, surely=is_tied and group == "key")
    return False


def _is_password(token: Token, tie: Tie, previous: str) -> bool:
    value = token.text
    if token.kind == "quoted" and tie >= Tie.IMPLIED:
        # After a colon, a sentence in quotes may be a program's message.
        return (tie is Tie.STATED and previous in words.IS) or not shapes.is_sentence(value)
    if shapes.is_variable(value) and (previous == "=" or not shapes.is_mixed(value)):
        return False
    match tie:
        case Tie.STATED:
            return len(value) >= 3 and (shapes.is_mixed(value) or shapes.is_joined(value))
        case Tie.IMPLIED:
            return shapes.is_unlike_a_word(value) or shapes.is_joined(value)
        case Tie.NEAR:
            return shapes.is_unlike_a_word(value)
        case Tie.LOOSE:
            return shapes.is_like_a_password(value)
    return shapes.is_strong(value)
