"""What the schema is written with: column types, and the ownership contract that each table declares.

Linking, erasing and exporting a person walk the schema and act on these declarations, so a new table cannot be missed.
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
        return value and value.replace(tzinfo=value.tzinfo or UTC)


class Heard(Enum):
    BY_AUDIENCE = auto()
    """Wherever the record that the row is, or belongs to, may be heard."""
    BY_OWNER = auto()
    NEVER = auto()
    """Bookkeeping, which no reply or prompt shows."""


class Forgotten(Enum):
    WITH_ITS_RECORD = auto()
    WITH_ITS_OWNER = auto()
    """It holds no words from chat, so forgetting a record has nothing to take from it."""
    ONCE_HANDLED = auto()


class Linked(Enum):
    MOVE = auto()
    DROP = auto()
    """Short-lived, and meaningless under another owner."""
    MERGE = auto()
    """Both people may hold a row with one key, so `people.linking` has a rule for this table."""
    FOLLOW = auto()
    """It hangs on a record, and goes where that goes."""


@dataclass(frozen=True)
class Personal:
    """A table of people's data. `by` names the column that holds the person, or the record that a row hangs on."""

    heard: Heard
    forgotten: Forgotten
    linked: Linked
    exported: bool
    by: str = "owner"


@dataclass(frozen=True)
class Impersonal:
    because: str


def contract(table: Table) -> Personal | Impersonal:
    declared: Personal | Impersonal = table.info["contract"]
    return declared


def personal_tables(metadata: MetaData) -> Iterator[tuple[Table, Personal]]:
    """Parents before the tables that refer to them."""
    for table in metadata.sorted_tables:
        if isinstance(declared := contract(table), Personal):
            yield table, declared


def owned_by(table: Table, declared: Personal, person: int) -> ColumnElement[bool]:
    column = table.c[declared.by]
    if declared.linked is Linked.FOLLOW:
        records = table.metadata.tables["records"]
        return column.in_(select(records.c.id).where(records.c.owner == person))
    return column == person
