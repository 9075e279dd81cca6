"""Convert Markdown to Telegram's text and entities, without losing any characters."""

import re
import string
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, count, pairwise

from telegramify_markdown import MessageEntity, convert
from telegramify_markdown.config import RenderConfig

_PUBLIC_URL = re.compile(r"https?://(?:[^\W_][\w-]*\.)+[^\W\d_][\w-]+(?::\d{1,5})?(?:[/?#]\S*)?", re.IGNORECASE)
CODE = ("code", "pre")
# The converter drops HTML, and takes prices for maths, `2*3*4` for italics and `a || b || c` for a spoiler, so those
# marks are always literal. If it still loses something, list numbers (which it rewrites), links and tables follow.
_HTML_AND_MATHS = r"[<$&]|\|\||(?<=[0-9A-Za-z)])\*\*?(?=[0-9(])|(?<=[0-9A-Za-z])\*(?=[A-Za-z])"
_LIST_NUMBERS = r"(?<=\d)[.)](?=\s)"
_LINKS = r"\["
_TABLES = r"\|"
_MASKED = "<$&|.)[*"
_PRIVATE_USE = 0xE000
_LIST_MARKERS = re.compile(r"^(?:[ \t>*+-]|1[.)]\s|\[[xX]\])+", re.MULTILINE)
# The converter indents each level on a line of its own, so its output grows with the square of the depth.
_NESTED_TOO_DEEP = re.compile(r"^(?:[ \t>]*+(?:[*+-]|\d{1,9}[.)])[ \t]){20}", re.MULTILINE)
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def linkable(url: str) -> bool:
    """Whether a URL may go behind a link or a button. One that Telegram refuses fails the whole message.

    Only web addresses with a domain name pass: no loopback address, and no tg://user link, which would ping.
    """
    return _PUBLIC_URL.fullmatch(url) is not None


@dataclass(frozen=True, slots=True)
class Formatted:
    text: str
    entities: tuple[MessageEntity, ...] = ()

    def covered_by(self, entity: MessageEntity) -> str:
        return self.text.encode("utf-16-le")[2 * entity.offset : 2 * end_of(entity)].decode("utf-16-le")


def formatted(markdown: str, *, links: bool) -> Formatted:
    markdown = _UNSENDABLE.sub("\N{REPLACEMENT CHARACTER}", re.sub(r"\r\n?", "\n", markdown))
    if _NESTED_TOO_DEEP.search(markdown):
        return Formatted(markdown)
    always = _HTML_AND_MATHS if links else f"{_HTML_AND_MATHS}|{_LINKS}"
    for marks in accumulate((always, _LIST_NUMBERS, _LINKS, _TABLES), "{}|{}".format):
        result = _convert(markdown, marks)
        if _keeps_everything(markdown, result) and _links_are_safe(result):
            return result
    return Formatted(markdown)


def end_of(entity: MessageEntity) -> int:
    return entity.offset + entity.length


def overlap(one: MessageEntity, other: MessageEntity) -> bool:
    return one.offset < end_of(other) and other.offset < end_of(one)


def _convert(markdown: str, marks: str) -> Formatted:
    """Hide `marks` from the converter behind unused characters of the same width, which works inside code too."""
    unused = (chr(code) for code in count(_PRIVATE_USE) if chr(code) not in markdown)
    masks = "".join(next(unused) for _ in _MASKED)
    mask, unmask = str.maketrans(_MASKED, masks), str.maketrans(masks, _MASKED)
    masked = re.sub(rf"(\\.)|{marks}", lambda found: found[1] or found[0].translate(mask), markdown)
    text, entities = convert(masked, latex_escape=False, config=_STYLE)
    for entity in entities:
        entity.url = entity.url and entity.url.translate(unmask)
        entity.language = entity.language and entity.language.translate(unmask)
    return Formatted(text.translate(unmask), _without_clashes(entities))


def _without_clashes(entities: list[MessageEntity]) -> tuple[MessageEntity, ...]:
    """Drop code formatting that overlaps a link, since Telegram does not allow both."""
    links = [entity for entity in entities if entity.type == "text_link"]
    return tuple(e for e in entities if e.type not in CODE or not any(overlap(e, link) for link in links))


def _keeps_everything(markdown: str, result: Formatted) -> bool:
    kept = result.text + "".join((entity.url or "") + (entity.language or "") for entity in result.entities)
    lost = Counter(_LIST_MARKERS.sub("", markdown)) - Counter(kept)
    return bool(result.text.strip()) and all(char in string.punctuation or char.isspace() for char in lost)


def _links_are_safe(result: Formatted) -> bool:
    """Whether Telegram will take every link.

    The converter turns tg://emoji into a custom emoji, and nests a linked image.
    """
    links = [entity for entity in result.entities if entity.type in ("text_link", "custom_emoji")]
    nested = any(overlap(one, other) for one, other in pairwise(links))
    return not nested and all(linkable(link.url or "") and "@" not in result.covered_by(link) for link in links)


def _plain_style() -> RenderConfig:
    style = RenderConfig.isolated()
    style.cite_expandable = False
    symbols = style.markdown_symbol
    symbols.heading_level_1 = symbols.heading_level_2 = symbols.heading_level_3 = symbols.heading_level_4 = ""
    symbols.unordered_list_item = "\N{BULLET}"
    return style


_STYLE = _plain_style()
