"""Column types, and the ownership contract that each table declares.

Linking and erasing a person follow these declarations, and a test holds the export to them, so no table is missed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto

from sqlalchemy import BigInteger, ColumnElement, DateTime, Dialect, Integer, MetaData, Table, TypeDecorator, select

# SQLite numbers rows by itself only in a column of exactly the type INTEGER, which is 64 bits wide there.
Id = BigInteger().with_variant(Integer(), "sqlite")


class Moment(TypeDecorator[datetime]):
    """An instant, stored in UTC and read back with its zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        # `replace` takes four times as long, and a first search reads one of these for every turn.
        return value and datetime.combine(value, value.time(), value.tzinfo or UTC)


class Heard(Enum):
    """Who may be shown a table's rows."""

    BY_AUDIENCE = auto()
    """Whoever may hear the record that the row is, or belongs to."""
    BY_OWNER = auto()
    NEVER = auto()
    """Bookkeeping, which no reply or prompt shows."""


class Forgotten(Enum):
    """When a table's rows are removed."""

    WITH_ITS_RECORD = auto()
    WITH_ITS_OWNER = auto()
    """The row holds no text from chat, so it stays until its owner is erased."""
    ONCE_HANDLED = auto()


class Linked(Enum):
    """What happens to a table's rows when two people link their accounts."""

    MOVE = auto()
    DROP = auto()
    """The row is deleted: it is short-lived, and meaningless under another owner."""
    MERGE = auto()
    """Both people may have a row with the same key, so `people.linking` has a rule for this table."""
    FOLLOW = auto()
    """The row belongs to a record, and moves with that record."""


@dataclass(frozen=True)
class Personal:
    """The contract of a table of people's data. `by` is the column with the id of the row's person or record."""

    heard: Heard
    forgotten: Forgotten
    linked: Linked
    exported: bool
    by: str = "owner"


@dataclass(frozen=True)
class Impersonal:
    """The contract of a table whose rows belong to no person, with the reason."""

    because: str


def contract(table: Table) -> Personal | Impersonal:
    declared: Personal | Impersonal = table.info["contract"]
    return declared


def personal_tables(metadata: MetaData) -> Iterator[tuple[Table, Personal]]:
    """Yield each table of people's data with its contract, parents before children."""
    for table in metadata.sorted_tables:
        if isinstance(declared := contract(table), Personal):
            yield table, declared


def owned_by(table: Table, declared: Personal, person: int) -> ColumnElement[bool]:
    """Return the condition that selects a person's rows in a table."""
    column = table.c[declared.by]
    if declared.linked is Linked.FOLLOW:
        records = table.metadata.tables["records"]
        return column.in_(select(records.c.id).where(records.c.owner == person))
    return column == person
