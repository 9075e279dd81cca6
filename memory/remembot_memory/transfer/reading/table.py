"""Reading facts from CSV or from a Markdown table. A fact keeps all the columns of its row."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from remembot_memory.learning.labels import is_a_topic, labelled, names_someone
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Kind
from remembot_memory.text.dates import day_comes_first, is_timestamp, read_timestamp
from remembot_memory.transfer.format import Fact
from remembot_memory.transfer.reading.checks import MOST_CELLS, within
from remembot_memory.transfer.reading.listed import Reader, check_count
from remembot_memory.transfer.reading.markdown import Block, plain_words

Row = tuple[int, list[str]]

DELIMITERS = ",;\t|"
ROWS_ABOVE_THE_HEADER = 20
_ROWS_TO_GUESS_FROM = 200
_MOST_COLUMNS = 200
COLUMNS = {
    "text": ("fact", "facts", "text", "memory", "memories", "statement", "content", "note", "notes", "description"),
    "at": ("date", "at", "when", "created", "created at", "added", "date added", "timestamp", "time", "day", "said"),
    "expires_at": ("expires", "expires at", "expiry", "until", "valid until"),
    "kind": ("kind", "type", "category"),
    "importance": ("importance",),
    "pinned": ("pinned", "pin"),
    "project": ("project",),
    "id": ("id", "row", "index", "uuid"),
}
"""The headings that each column may have, the likeliest first."""
_SUBJECTS = (
    *("name", "first name", "last name", "surname", "full name", "person", "who", "about", "contact", "guest", "pet"),
    *("relation", "relationship"),
)
"""Columns that say whom a row is about."""
_LABELS = ("label", "topic", "subject", "title", "heading", "section", "field", "key", "tag", *COLUMNS["kind"])
_VALUES = ("", "value", "answer", "detail", "details")
_LOOSE_DATES = ("at", "when", "time", "day", "said", "until")
"""Headings of date columns that may hold words instead, such as "every Monday"."""
_BLANK = ("", "-", "–", "—")
_EMPTY = (*_BLANK, "n/a", "na", "#n/a", "null", "nan")
_YES, _NO = ("yes", "y", "true", "1", "x", "✓"), ("no", "n", "false", "0")
_FOOTER = re.compile(r"#(?!\d).*|(?:grand )?total\b[\s:\d]*|\(?\d+ (?:rows?|facts?|records?)\b.*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Table:
    delimiter: str
    columns: Mapping[str, int]
    header: list[str]
    first_line: int = 1

    @property
    def names(self) -> list[str]:
        return list(map(_name, self.header[: _MOST_COLUMNS + 1]))

    @property
    def known(self) -> int:
        """How many columns have a recognised heading."""
        return len(self.columns) + sum(name in _SUBJECTS for name in self.names)


def find_table(text: str) -> Table | None:
    """Find the delimiter and columns from a header row. None if there is no such row."""
    found = []
    for delimiter in DELIMITERS:
        for line, cells in islice(_rows(text, delimiter, strict=False), ROWS_ABOVE_THE_HEADER):
            table = Table(delimiter, _columns(cells[:_MOST_COLUMNS]), cells, line + 1)
            if "text" in table.columns or (cells[1:] and not set(_SUBJECTS).isdisjoint(table.names)):
                found.append(table)
    return max(
        found,
        key=lambda table: ("text" in table.columns, table.known, len(table.header), -table.first_line),
        default=None,
    )


def guess_table(text: str, reader: Reader) -> Table:
    """Guess the columns of a table with no header. The facts are in the one that is not dates, numbers or kinds."""
    for delimiter in DELIMITERS:
        check_cells(text, delimiter)
        rows = [cells for _, cells in _rows(text, delimiter, strict=False)]
        wide = [cells[:_MOST_COLUMNS] for cells in rows if len(cells) > 1]
        if len(wide) <= len(rows) / 2:
            continue
        columns = zip(*wide[:_ROWS_TO_GUESS_FROM], strict=False)
        roles = [_role(column, reader, first=not place) for place, column in enumerate(columns)]
        if roles.count("text") == 1:
            return Table(delimiter, {role: place for place, role in enumerate(roles) if role}, [""] * len(roles))
        if not all(f"{delimiter} " in line for line in text.split("\n") if delimiter in line):
            raise Refused(
                Phrase("I can't tell which column holds the facts. Add a header row, and name that column “fact”.")
            )
    return Table(",", {"text": 0}, [""])


def facts_in_table(text: str, table: Table, reader: Reader) -> Iterator[Fact]:
    check_cells(text, table.delimiter)
    rows: list[Row] = []
    for line, cells in _rows(text, table.delimiter, strict=True):
        if cells == table.header:
            continue
        if line < table.first_line:
            reader.skipped.add(Phrase("as standing above the header"), " ".join(cells))
        elif _is_footer(cells):
            reader.skipped.add(Phrase("as a comment or a total"), " ".join(cells))
        else:
            rows.append((line, cells))
            check_count(len(rows))
    if "id" in table.columns:
        reader.skipped.add(Phrase("as a column that only numbers the rows"), table.header[table.columns["id"]])
    return _facts(rows, _without_loose_dates(table, rows, reader), reader)


def facts_in_markdown_table(block: Block, labels: tuple[str, ...], reader: Reader, *, own: bool) -> Iterator[Fact]:
    """The facts in a Markdown table, with every column kept as words.

    The cells are split here, because the parser drops those beyond the header's width.
    """

    def cells(line: str) -> list[str]:
        parted = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
        return _trimmed([plain_words(cell.strip(), reader.skipped) for cell in parted])

    header, _, *lines = block.text.split("\n")
    rows = list(enumerate(map(cells, lines), block.line + 2))
    names = cells(header)
    names += [""] * (max([2, *(len(row) for _, row in rows)]) - len(names))
    columns = {role: place for role, place in _columns(names).items() if role == "text"}
    return _facts(rows, Table("|", columns, names), reader, labels, own=own)


def _facts(
    rows: Sequence[Row], table: Table, reader: Reader, above: tuple[str, ...] = (), *, own: bool = True
) -> Iterator[Fact]:
    if len(names := table.names) > _MOST_COLUMNS:
        raise Refused(
            Phrase(
                "Its table has more than my limit of {most_columns} columns. Take some out.", most_columns=_MOST_COLUMNS
            )
        )
    dates = [table.columns[role] for role in ("at", "expires_at") if role in table.columns]
    day_first = day_comes_first(cells[place] for _, cells in rows for place in dates if place < len(cells))
    for line, cells in rows:
        with within(Phrase("Line {line}", line=line)):
            cells = _padded(cells, table)
            row = {role: cells[place] for role, place in table.columns.items() if cells[place].lower() not in _EMPTY}
            values = _values(row, reader, day_first)
            subject = " ".join(cell for name, cell in zip(names, cells, strict=True) if name in _SUBJECTS and cell)
            # A day that is still to come, or that stands beside a name, is what the row is about.
            says_the_day = "at" in values and bool(subject or values["at"] > reader.now or "text" not in row)
            taken = {place for role, place in table.columns.items() if role != "kind" or "kind" in values}
            others = [
                (place, name, table.header[place].strip(), cell)
                for place, (name, cell) in enumerate(zip(names, cells, strict=True))
                if place not in taken and name not in _SUBJECTS and cell not in _BLANK
            ]
            labels, words = _labels_and_words(row.get("text", ""), others, table.columns.get("text", 0))
            labels = [*above, subject, *labels, f"{values['at']:%Y-%m-%d}" if says_the_day else ""]
            if subject and says_the_day and not words:  # As in a list of birthdays.
                words = labels.pop()
            if not words:
                reader.skipped.add(Phrase("as a row with no fact in it"), " ".join(cells), count=any(cells))
                continue
            text = labelled(tuple(filter(None, labels)), words)
            fact = reader.fact(text, row.get("text", words), own=own and is_a_topic(subject), **values)
        yield fact


def _labels_and_words(text: str, others: Sequence[tuple[int, str, str, str]], text_place: int) -> tuple[list[str], str]:
    """The labels and the words of a row. `others` gives the place, name, heading and cell of its further columns."""
    labels, details = [], []
    for place, name, heading, cell in others:
        told = cell if name in (*_LABELS, *_VALUES) else f"{heading}: {cell}"
        may_be_whose = cell.istitle() and (place < text_place or names_someone(cell))
        if name in _LABELS or (text and may_be_whose):
            labels.append(told)
        else:
            details.append(told)
    joined = "; ".join(details)
    return labels, f"{text} ({joined})" if text and joined else text or joined


def check_cells(text: str, delimiter: str) -> None:
    if text.count(delimiter) > MOST_CELLS:
        raise Refused(Phrase("It has more than my limit of {most_cells:,} cells. Split it.", most_cells=MOST_CELLS))


def _without_loose_dates(table: Table, rows: Sequence[Row], reader: Reader) -> Table:
    def holds_words(place: int) -> bool:
        cells = [cells[place] for _, cells in rows[:_ROWS_TO_GUESS_FROM] if place < len(cells)]
        return not any(cell.strip().isdecimal() or is_timestamp(cell, reader.zone) for cell in cells)

    loose = {place for place, name in enumerate(table.names) if name in _LOOSE_DATES and holds_words(place)}
    return replace(table, columns={role: place for role, place in table.columns.items() if place not in loose})


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[Row]:
    """The rows that are not empty, each with its first line's number, and without trailing empty cells."""
    lines = text.split("\n")
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": ', "' in text or '; "' in text}
    reader = csv.reader((f"{each}\n" for each in lines), **dialect)
    line = 1
    try:
        for cells in reader:
            if strict and any("\n" in cell for cell in cells):
                # A quotation mark that is never closed also makes a cell of several lines, out of the rows below.
                list(csv.reader((f"{each}\n" for each in lines[line - 1 : reader.line_num]), strict=True, **dialect))
            if _trimmed(cells) and not cells[0].lower().startswith("sep="):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise Refused(
                Phrase("Line {line}: A quotation mark is never closed, or a cell is far too long.", line=line)
            ) from None


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _name(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\([^()]*\)", "", heading.lower())))


def _columns(cells: list[str]) -> dict[str, int]:
    names = list(map(_name, cells))
    found = {role: [names.index(name) for name in known if name in names] for role, known in COLUMNS.items()}
    return {role: places[0] for role, places in found.items() if places}


def _role(column: tuple[str, ...], reader: Reader, *, first: bool) -> str:
    cells = [cell.strip().lower() for cell in column if cell.strip()]
    if all(cell.isdecimal() for cell in cells):
        return "id" if first and cells == [str(number) for number in range(1, len(cells) + 1)] else ""
    if all(cell in list(Kind) for cell in cells):
        return "kind"
    return "at" if all(is_timestamp(cell, reader.zone) for cell in cells) else "text"


def _is_footer(cells: list[str]) -> bool:
    return bool(_FOOTER.fullmatch(cells[0].strip())) and not any(map(str.isalpha, "".join(cells[1:])))


def _padded(cells: list[str], table: Table) -> list[str]:
    """Pad a row to one cell for each column. Raises Refused if it has too many."""
    if len(table.header) == 1:
        # Whoever types one fact a line does not quote its commas.
        cells = [",".join(cells)]
    elif len(cells) > len(table.header):
        raise Refused(
            Phrase(
                "It has more cells than the header. Put quotation marks around text with a “{delimiter}”.",
                delimiter=table.delimiter,
            )
        )
    return [cell.strip() for cell in cells] + [""] * (len(table.header) - len(cells))


def _values(row: Mapping[str, str], reader: Reader, day_first: bool | None) -> dict[str, Any]:
    values: dict[str, Any] = {"project": row["project"]} if "project" in row else {}
    values |= {name: read_timestamp(row[name], reader.zone, day_first) for name in ("at", "expires_at") if name in row}
    # Any other category is the person's own label, and the words say what kind of fact it is.
    if kind := next((kind for kind in Kind if row.get("kind", "").lower() in (kind, f"{kind}s")), None):
        values["kind"] = kind
    if "importance" in row:
        values["importance"] = _importance(row["importance"])
    if (pinned := row.get("pinned", "no").lower()) not in _YES + _NO:
        raise Refused(Phrase("Under “pinned” it should say yes or no."))
    return values | {"pinned": pinned in _YES}


def _importance(cell: str) -> int:
    with suppress(ValueError):
        if (number := float(cell.replace(",", "."))) in range(1, 11):
            return int(number)
    raise Refused(Phrase("Its importance should be a whole number from 1 to 10."))
