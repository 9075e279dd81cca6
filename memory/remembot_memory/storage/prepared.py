"""Precompiled statements for the queries that every message runs.

Building a statement and passing it through SQLAlchemy cost several times as much as running it.
"""

import json
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from sqlalchemy import Boolean, ColumnElement, Dialect, Insert, Select, TypeDecorator, any_, bindparam, func, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.dml import UpdateBase
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import Text, TypeEngine

Statement = Select[*tuple[Any, ...]] | UpdateBase
DIRECT = "direct"
"""The key in a connection's `info` under which its `Direct` is kept."""


class Direct(Protocol):
    """Runs SQL on the driver's connection, bypassing SQLAlchemy."""

    async def at_once(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...


class Prepared:
    """A statement that is built once and given its values by name.

    On SQLite it runs on the event loop itself, so it must reach a bounded number of rows, through an index.
    """

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    async def run(self, db: AsyncConnection, /, **values: Any) -> Sequence[Any]:
        """Run the statement, and return its rows as named tuples."""
        direct: Direct = db.info[DIRECT]
        if (compiled := self._compiled.get(key := (db.dialect.name, *values))) is None:
            compiled = self._compiled[key] = _Compiled(self.statement, db.dialect, list(values))
        return compiled.rows(await direct.at_once(compiled.sql, compiled.parameters(values)))

    async def scalars(self, db: AsyncConnection, /, **values: Any) -> list[Any]:
        return [row[0] for row in await self.run(db, **values)]

    async def scalar(self, db: AsyncConnection, /, **values: Any) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        rows = await self.run(db, **values)
        return rows[0][0] if rows else None


def among(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """`column IN (…)` for a Prepared statement: the list is one value, so the SQL does not depend on its length."""
    return _Among(column, bindparam(name, type_=_List(column.type))).as_comparison(1, 2)


def one_of(column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """`column IN values` for an ordinary statement, with any number of values."""
    return _Among(column, bindparam(None, list(values), type_=_List(column.type))).as_comparison(1, 2)


class _Among(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True


@compiles(_Among)
def _among_an_array(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = element.clauses
    return compiler.process(column == any_(listed), **options)


@compiles(_Among, "sqlite")
def _among_json(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = element.clauses
    return compiler.process(column.in_(select(func.json_each(listed).table_valued("value"))), **options)


class _List(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def __init__(self, item: TypeEngine[Any]) -> None:
        super().__init__()
        self.item = item

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else ARRAY(self.item)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return json.dumps(list(value)) if dialect.name == "sqlite" else list(value)


class _Compiled:
    """SQLAlchemy's SQL and conversions for one statement, worked out once."""

    def __init__(self, statement: Statement, dialect: Dialect, names: Sequence[str]) -> None:
        # Inline, or PostgreSQL would return the new id from an INSERT that does not ask for it.
        inline = statement.inline() if isinstance(statement, Insert) else statement
        compiled = inline.compile(dialect=dialect, column_keys=list(names))
        assert isinstance(compiled, SQLCompiler)
        self.sql = compiled.string
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup or ()]
        self._constants = {name: bind.effective_value for name, bind in binds if not bind.required}
        self._constants |= {column.key: column.default.arg for column in compiled.insert_prefetch}  # type: ignore[union-attr]
        self._writers = [(name, bind.type.dialect_impl(dialect).bind_processor(dialect)) for name, bind in binds]

        columns = statement.exported_columns
        self._row: Any = namedtuple("Row", map(str, columns.keys()), rename=True)  # type: ignore[misc]
        readers = (column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns)
        self._readers: list[tuple[int, Callable[[Any], Any]]] = [(n, read) for n, read in enumerate(readers) if read]

    def parameters(self, values: Mapping[str, Any]) -> list[Any]:
        given = {**self._constants, **values}
        return [write(given[name]) if write else given[name] for name, write in self._writers]

    def rows(self, stored: list[Any]) -> list[Any]:
        rows = []
        for row in map(list, stored):
            for position, read in self._readers:
                if row[position] is not None:
                    row[position] = read(row[position])
            rows.append(self._row._make(row))
        return rows
