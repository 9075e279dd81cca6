"""Every rule that reads text, found by walking the three packages, and long texts that are made to suit each."""

import ast
import importlib
import inspect
import pkgutil
import re
import string
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache, partial
from pathlib import Path
from re import _parser as syntax
from types import GeneratorType

from remembot_memory.learning.statement import Statement
from remembot_memory.records.errors import RemembotError
from remembot_memory.records.types import Fact, Kind, Record, RecordId, Turn

PACKAGES = ("remembot_memory", "remembot", "remembot_adapters")
NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)
# A function is a text rule if it has a `str` of one of these names. A path, a URL or a model's name is never made up.
NAMES_OF_TEXT = {
    *("text", "message", "markdown", "words", "word", "said", "sentence", "clause", "quote", "statement", "label"),
    *("answer", "summary", "caption", "preference", "about", "one", "other", "new", "old", "statement_text"),
    *("own", "last", "reply"),
}
ANCHORED = {"match", "fullmatch"}
WAYS_TO_APPLY = {*ANCHORED, "search", "sub", "subn", "split", "findall", "finditer"}


def _turn(text):
    return Turn(id=1, owner=1, conversation=1, text=text, at=NOW)


def _fact(text):
    return Fact(id=1, owner=1, text=text, at=NOW)


HOLDERS_OF_TEXT = {
    Turn: _turn,
    Record: _turn,
    Fact: _fact,
    Statement: lambda text: Statement(text=text + " too", quote=text, at=NOW),
    Sequence[Turn]: lambda text: [_turn("I live in Oslo"), _turn(text)],
    Sequence[str]: lambda text: [text],
    Iterable[str]: lambda text: [text],
}
OTHER_ARGUMENTS = {
    **{datetime: NOW, tzinfo: UTC, int: 400, bool: True, Kind: Kind.FAILURE, str | None: None},
    **{Collection[str]: (), Collection[RecordId]: (1,)},
}


@dataclass(frozen=True)
class Rule:
    name: str
    apply: Callable[[str], object]
    patterns: tuple[re.Pattern, ...]
    """Those that its texts are made from."""
    is_function: bool = False


@dataclass(frozen=True)
class Text:
    opening: str
    repeated: str
    """Each "§" in it becomes a different word."""
    ending: str

    @property
    def step(self):
        return len(self.repeated.replace("§", "§§§"))

    def at(self, length):
        copies = max(length - len(self.opening) - len(self.ending), 0) // self.step
        if "§" not in self.repeated:
            return self.opening + self.repeated * copies + self.ending
        words = ("".join(string.ascii_lowercase[n // 26**place % 26] for place in range(3)) for n in range(copies))
        return self.opening + "".join(self.repeated.replace("§", word) for word in words) + self.ending


@cache
def all_rules():
    modules = [
        importlib.import_module(found.name)
        for package in PACKAGES
        for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
        if not found.name.endswith("__main__")
    ]
    return [rule for module in modules for rule in rules_in(module)]


def rules_in(module):
    source = ast.parse(Path(module.__file__).read_text(encoding="utf-8"))
    patterns = list(_patterns(module, source))
    rules = [
        Rule(f"{module.__name__}.{name}", partial(_apply_pattern, pattern, ways), (pattern,))
        for name, pattern, ways in patterns
        if _repeats_without_limit(syntax.parse(pattern.pattern, pattern.flags))  # Any other takes linear time.
    ]
    suited = tuple(pattern for _, pattern, _ in patterns)
    for name, value in vars(module).items():
        function = inspect.unwrap(value) if hasattr(type(value), "cache_clear") else value
        is_own = inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
        if is_own and not inspect.iscoroutinefunction(function) and (makers := _argument_makers(function)):
            rules.append(Rule(f"{module.__name__}.{name}", partial(_call, function, makers), suited, is_function=True))
    return rules


def _patterns(module, source):
    """Each with its name and the methods that are called on it. None are known for one that is passed around."""
    imported = {
        name.asname or name.name for node in source.body if isinstance(node, ast.ImportFrom) for name in node.names
    }
    called = defaultdict(set)
    for node in ast.walk(source):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.attr in WAYS_TO_APPLY:
            called[node.value.id].add(node.attr)
    for name, value in vars(module).items():
        if name not in imported and not name.startswith("__"):
            yield from ((name, pattern, called[name]) for pattern in _within(value, module.__name__))
    for function in (node for node in ast.walk(source) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
        for node in ast.walk(function):
            match node:
                case ast.Call(ast.Attribute(ast.Name("re"), way), [written, *_]) if way in WAYS_TO_APPLY:
                    with suppress(NameError):  # One that is built from its function's values is left to that function.
                        pattern = eval(compile(ast.Expression(written), module.__name__, "eval"), vars(module))
                        yield f"{function.name}(re.{way})", re.compile(pattern), {way}


def _within(value, module, depth=4):
    if isinstance(value, re.Pattern):
        yield from [value] if isinstance(value.pattern, str) else []
    elif depth:
        if isinstance(value, dict):
            parts = [*value, *value.values()]
        elif isinstance(value, tuple | list | set | frozenset):
            parts = value
        else:
            ours = getattr(value, "__module__", None) == module and not inspect.isroutine(value)
            names = (*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())) if ours else ()
            parts = [
                inspect.getattr_static(value, name) if inspect.isclass(value) else getattr(value, name)
                for name in names
            ]
        for part in parts:
            yield from _within(part, module, depth - 1)


def _apply_pattern(pattern, ways, text):
    if ways and ways <= ANCHORED:
        return pattern.fullmatch(text) if "fullmatch" in ways else pattern.match(text)
    return deque(pattern.finditer(text), maxlen=0)


def _argument_makers(function):
    """For each required argument, a function from the text to its value. None if this is no text rule."""
    makers, reads_text = {}, False
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is not parameter.empty:
            continue
        if parameter.annotation is str and name in NAMES_OF_TEXT:
            makers[name], reads_text = str, True
        elif parameter.annotation in HOLDERS_OF_TEXT:
            makers[name], reads_text = HOLDERS_OF_TEXT[parameter.annotation], True
        elif parameter.annotation in OTHER_ARGUMENTS:
            makers[name] = lambda _, value=OTHER_ARGUMENTS[parameter.annotation]: value
        elif parameter.annotation is str and name in ("name", "zone"):
            makers[name] = lambda _: "UTC"
        else:
            return None
    return makers if reads_text else None


def _call(function, makers, text):
    with suppress(RemembotError, ValueError, LookupError):  # A refusal is an answer too.
        result = function(**{name: make(text) for name, make in makers.items()})
        if isinstance(result, GeneratorType):
            deque(result, maxlen=0)


def _repeats_without_limit(part):
    if isinstance(part, tuple | list | syntax.SubPattern):
        return any(map(_repeats_without_limit, part))
    return part is syntax.MAXREPEAT


CHARACTERS = (*" \n\t.,!?:;-_*`'\"([{<>#@/\\|~=&%a1A我я👍\u0301", "\r\n")
PHRASES = (
    *("a ", "1 ", "a.", "1.", "1,", "a-", "A ", "a\n", ". ", " \n", "a: ", "a, ", "- a\n", "> ", "**a", "[a](", "`a "),
    *(
        "§ ",
        "X§ ",
        "X§, ",
        '"i § a" ',
        "I like §. ",
        "I live in Oslo and ",
        "no, ",
        "not ",
        "on Monday ",
        "at 5 ",
        "<§>",
    ),
    *(
        "my sister § ",
        "password ",
        "§=1\n",
        "```\n",
        "# §\n",
        "a|",
        "https://a.example/",
        "remind me ",
        "I ",
        "2026-03-11 ",
    ),
)
OPENINGS = ("", "Downloading", "I like ", "no, it's ", "remind me to call ", "forget ")
ENDINGS = ("done", "\0", " ?", "")


def texts_for(rule, chance, count):
    """Up to `count` texts that repeat a part of what its patterns match, and as many that repeat a common piece."""
    suited = set()
    for pattern in rule.patterns * max(count // (len(rule.patterns) or 1), 1):
        sample, loops = [], []
        _write_a_match(_parsed(pattern), chance, sample, loops)
        for start, end in loops:
            opening, piece = "".join(sample[:start]), "".join(sample[start:end])
            suited |= {(opening, piece), ("", piece), ("", opening + piece), ("", opening + piece + " ")}
        start, end = sorted(chance.choices(range(len(sample) + 1), k=2))
        suited |= {("".join(sample[:start]), "".join(sample[start:end])), ("", "".join(sample) + " ")}
    common = [(chance.choice(OPENINGS), piece) for piece in (*CHARACTERS, *PHRASES)]
    pools = (sorted(pair for pair in suited if pair[1]), common)
    picked = [pair for pool in pools for pair in chance.sample(pool, min(count, len(pool)))]
    return [Text(opening, repeated, chance.choice(ENDINGS)) for opening, repeated in picked]


@cache
def _parsed(pattern):
    return syntax.parse(pattern.pattern, pattern.flags)


_OF_A_CATEGORY = {"DIGIT": "1", "WORD": "aA1", "SPACE": " \n", "NOT_DIGIT": "a ", "NOT_WORD": " .", "NOT_SPACE": "a."}


def _write_a_match(parts, chance, sample, loops):
    """Adds to `sample` the characters of something like a match, and to `loops` the spans that may be repeated."""
    for code, argument in parts:
        match str(code), argument:
            case "LITERAL", character:
                sample.append(chr(character))
            case "RANGE", bounds:
                sample.append(chr(chance.choice(bounds)))
            case "CATEGORY", category:
                sample.append(chance.choice(_OF_A_CATEGORY[str(category).removeprefix("CATEGORY_")]))
            case ("ANY" | "NOT_LITERAL", _) | ("IN", [(syntax.NEGATE, _), *_]):
                sample.append(chance.choice("aaA1 ."))
            case "IN", options:
                _write_a_match([chance.choice(options)], chance, sample, loops)
            case "BRANCH", (_, options):
                _write_a_match(chance.choice(options), chance, sample, loops)
            case ("SUBPATTERN", (*_, inner)) | ("ATOMIC_GROUP", inner) | ("ASSERT", (1, inner)):
                _write_a_match(inner, chance, sample, loops)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, most, inner):
                start = len(sample)
                for _ in range(max(least, most > 1 or chance.random() < 0.5)):
                    _write_a_match(inner, chance, sample, loops)
                if most is syntax.MAXREPEAT:
                    loops.append((start, len(sample)))
