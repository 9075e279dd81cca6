"""Every table, with its ownership contract. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.sql.schema import SchemaItem

from remembot_memory.storage.ownership import Forgotten, Heard, Id, Impersonal, Linked, Moment, Personal

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_exists",
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
    }
)


def _table(name: str, contract: Personal | Impersonal, *items: SchemaItem, **options: Any) -> Table:
    return Table(name, metadata, *items, info={"contract": contract}, **options)


def _numbered(name: str, contract: Personal | Impersonal, *items: SchemaItem) -> Table:
    # An id is never reused, or an old button or ledger entry would point at a stranger's row.
    return _table(name, contract, Column("id", Id, primary_key=True), *items, sqlite_autoincrement=True)


def _part_of(parent: str, name: str, **options: Any) -> Column[int]:
    """A foreign key whose row is deleted with its parent."""
    return Column(name, Id, ForeignKey(f"{parent}.id", ondelete="CASCADE"), **{"nullable": False, **options})


def _points_to(target: str, name: str) -> Column[int]:
    """A foreign key that becomes NULL when its target is deleted."""
    return Column(name, Id, ForeignKey(f"{target}.id", ondelete="SET NULL"))


def _owner(**options: Any) -> Column[int]:
    return _part_of("people", "owner", **options)


def _sparse_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


def _imported() -> Column[int]:
    """The column for the id of the import that brought the row, or that it was learned from."""
    return Column("imported", Id)


def _detail(by: str, heard: Heard) -> Personal:
    return Personal(heard, Forgotten.WITH_ITS_RECORD, Linked.FOLLOW, exported=True, by=by)


def _belonging(linked: Linked, by: str = "owner") -> Personal:
    return Personal(Heard.BY_OWNER, Forgotten.WITH_ITS_OWNER, linked, exported=True, by=by)


def _bookkeeping(linked: Linked) -> Personal:
    return Personal(Heard.NEVER, Forgotten.WITH_ITS_OWNER, linked, exported=False)


# People and places

people = _numbered(
    "people",
    _belonging(Linked.MERGE, by="id"),
    Column("created_at", Moment, nullable=False),
    Column("consent", Text, nullable=False),
    Column("zone", Text),
    Column("retention_days", Integer),
    Column("notices", Boolean, nullable=False),
    Column("mode", Text),
    Column("language", Text),
    Column("app_language", Text),
    # A cached index catches up on rows newer than its `version`, and starts over when `epoch` says that rows went.
    Column("version", BigInteger, nullable=False, default=0),
    Column("epoch", BigInteger, nullable=False, default=0),
)

accounts = _table(
    "accounts",
    _belonging(Linked.MOVE),
    Column("id", Text, primary_key=True),
    _owner(index=True),
    # The id of its last private message, on a platform that does not deliver what the bot missed.
    Column("last_private", Text),
)

rooms = _table(
    "rooms",
    Impersonal("a room's title and visibility belong to its platform"),
    Column("id", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("parent", Text, index=True),
    Column("server", Text),
    Column("public", Boolean, nullable=False),
)

# What moderators and operators chose for a room or a server. NULL takes the value of the next wider place.
room_settings = _table(
    "room_settings",
    Impersonal("they belong to the room, whoever chose them"),
    Column("id", Text, primary_key=True),
    Column("team", Boolean),
    Column("open_notes", Boolean),
    Column("persona", Text),
    Column("instructions", Text),
    Column("model", Text),
    Column("mode", Text),
    Column("deep", Boolean),
    Column("history", Boolean),
    Column("language", Text),
)

# What a person is called in a room where they have notes or a team, and whether they have left it.
members = _table(
    "members",
    Personal(Heard.BY_AUDIENCE, Forgotten.WITH_ITS_OWNER, Linked.DROP, exported=False),
    _owner(primary_key=True),
    Column("room", Text, primary_key=True, index=True),
    Column("name", Text, nullable=False),
    Column("earlier_name", Text),
    Column("gone", Boolean, nullable=False, default=False),
)

documents = _numbered(
    "documents",
    Impersonal("a document belongs to its room or server, and outlives whoever added it"),
    Column("place", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("folder_of", Text),
    Column("embedder", Text, nullable=False, default=""),
    Column("digest", Text, nullable=False),
    Column("added_at", Moment, nullable=False),
    UniqueConstraint("place", "name"),
)

passages = _numbered(
    "passages",
    Impersonal("a part of a document"),
    _part_of("documents", "document", index=True),
    Column("heading", Text, nullable=False),
    Column("page", Integer),
    Column("text", Text, nullable=False),
    Column("embedder", Text, nullable=False, default=""),
    Column("vectors", LargeBinary),
)

projects = _numbered(
    "projects",
    _belonging(Linked.MERGE),
    _owner(index=True),
    Column("name", Text, nullable=False),
    Column("archived", Boolean, nullable=False, default=False),
    _imported(),
)

# One person's project and conversation state in one place. The private place is the empty string.
seats = _table(
    "seats",
    _belonging(Linked.MERGE),
    _owner(primary_key=True),
    Column("place", Text, primary_key=True),
    _points_to("projects", "project"),
    Column("fresh_since", Moment),
    Column("off_record_until", Moment),
)

conversations = _numbered(
    "conversations",
    _belonging(Linked.MOVE),
    _owner(),
    Column("place", Text, nullable=False),
    Column("account", Text, nullable=False),
    _points_to("projects", "project"),
    Column("last_at", Moment, nullable=False),
    Column("ended", Boolean, nullable=False, default=False),
    _imported(),
    # Whether its room was a team's while it was held.
    Column("team", Boolean),
    Index(None, "owner", "place", "last_at"),
)

# Memory

# Turns, facts, summaries, skills, instructions and reminders share a table, so that one audience rule, one ledger and
# one way of forgetting serve them all.
records = _numbered(
    "records",
    Personal(Heard.BY_AUDIENCE, Forgotten.WITH_ITS_RECORD, Linked.MOVE, exported=True),
    _owner(),
    Column("type", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Column("stored_at", Moment, nullable=False),
    Column("erase_at", Moment),
    Column("room", Text),
    Column("space", Text),
    Column("reach", Text, nullable=False),
    Column("project", Id, ForeignKey("projects.id")),
    Column("version", BigInteger, nullable=False),
    # A turn not yet distilled, or a fact not yet compared with its owner's others by a model.
    Column("waiting", Boolean, nullable=False, default=False),
    Column("speaker", Text),
    _imported(),
    # Turns and summaries
    Column("conversation", Id, ForeignKey("conversations.id")),
    Column("role", Text),
    Column("message", Text),
    Column("link", Text),
    # Facts
    Column("kind", Text),
    Column("importance", Integer),
    Column("applies_to", Text),
    Column("valid_from", Moment),
    Column("valid_until", Moment),
    Column("expires_at", Moment),
    Column("lapses_at", Moment),
    Column("deliberate", Boolean),
    Column("pinned", Boolean),
    Column("uses", Integer),
    Column("last_used_at", Moment),
    Column("restated_at", Moment),
    _points_to("records", "successor"),
    Column("same_as", Id),
    Column("shadows", Id),
    # Skills
    Column("name", Text),
    Column("body", Text),
    # Reminders
    Column("account", Text),
    Column("due_at", Moment),
    Column("repeat", JSON(none_as_null=True)),
    Column("sent_at", Moment),
    Column("fleeting", Boolean),
    # After the columns above, so that reading those need not page through a vector.
    Column("embedder", Text, nullable=False, default=""),
    Column("vectors", LargeBinary),
    # Facts
    Column("basis", Text),
    # Turns
    Column("learning", Text),
    Column("held_until", Moment),
    # Reminders
    Column("brief", Boolean),
    Column("notify", Text),
    # Room notes
    Column("pinned_for_room", Boolean),
    # Facts and skills
    Column("agent", Text),
    # A turn's search terms, which must be replaced or cleared whenever its text changes.
    Column("features", Text),
    CheckConstraint("room IS NOT NULL OR (space IS NULL AND reach <> 'note')", name="private_words_have_no_space"),
    CheckConstraint("reach = 'place' OR type NOT IN ('turn', 'summary')", name="raw_words_never_travel"),
    CheckConstraint("(state = 'forgotten') = (erase_at IS NOT NULL)", name="whatever_is_forgotten_gets_erased"),
    CheckConstraint("type <> 'turn' OR conversation IS NOT NULL", name="turns_have_a_conversation"),
    CheckConstraint("type <> 'fact' OR importance BETWEEN 1 AND 10", name="importance_is_1_to_10"),
    CheckConstraint(
        "type <> 'reminder' OR (account IS NOT NULL AND due_at IS NOT NULL)", name="reminders_have_a_where_and_a_when"
    ),
    Index(None, "owner", "version"),
    Index(None, "owner", "embedder"),
    Index(None, "owner", "type", "stored_at"),
    Index(None, "owner", "at"),
    _sparse_index("records_by_conversation", "conversation", "id", where="conversation IS NOT NULL"),
    Index(None, "owner", "waiting", "type"),
    _sparse_index("records_by_room", "room", "at", where="room IS NOT NULL"),
    _sparse_index("notes_by_room", "room", where="reach = 'note'"),
    _sparse_index("notes_by_space", "space", where="reach = 'note'"),
    _sparse_index("reminders_by_member", "notify", where="notify IS NOT NULL"),
    _sparse_index("records_by_successor", "successor", where="successor IS NOT NULL"),
    _sparse_index("records_by_lapse", "lapses_at", where="lapses_at IS NOT NULL"),
    _sparse_index("records_by_erasure", "erase_at", where="erase_at IS NOT NULL"),
    _sparse_index("a_message_is_logged_once", "message", where="message IS NOT NULL", unique=True),
)

evidence = _numbered(
    "evidence",
    _detail("fact", Heard.BY_OWNER),
    _part_of("records", "fact", index=True),
    _points_to("records", "turn"),
    Column("type", Text, nullable=False),
    Column("quote", Text, nullable=False),
    Column("at", Moment, nullable=False),
    # Kept here too, because the turn is pruned long before its message can no longer be edited or deleted.
    Column("message", Text, index=True),
    Column("link", Text),
    Column("moved_from", Id),
    _imported(),
    Index(None, "turn"),
)

entities = _numbered(
    "entities",
    _belonging(Linked.MOVE),
    _owner(index=True),
    Column("merged_into", Id),
)

mentions = _numbered(
    "mentions",
    _detail("fact", Heard.BY_AUDIENCE),
    _part_of("records", "fact", index=True),
    _part_of("entities", "entity", index=True),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
)

# What each reply, summary or learned fact was made from, for forgetting to follow.
sources = _table(
    "sources",
    _detail("record", Heard.NEVER),
    _part_of("records", "record", primary_key=True),
    _part_of("records", "source", primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# The messages on a platform that show a reply, so that deleting any of them forgets it.
reply_messages = _table(
    "reply_messages",
    Personal(Heard.NEVER, Forgotten.WITH_ITS_RECORD, Linked.FOLLOW, exported=False, by="record"),
    Column("message", Text, primary_key=True),
    _part_of("records", "record", index=True),
)

# What was in the prompt that answered a turn: ids and numbers, never text.
traces = _table(
    "traces",
    _detail("turn", Heard.BY_OWNER),
    _part_of("records", "turn", primary_key=True, autoincrement=False),
    Column("detail", JSON, nullable=False),
)

# No foreign keys: an entry outlives its record, and the entry for an erased person outlives the person.
ledger = _numbered(
    "ledger",
    _belonging(Linked.MOVE),
    Column("owner", Id, nullable=False, index=True),
    Column("change", Text, nullable=False, index=True),
    Column("at", Moment, nullable=False),
    Column("reason", Text, nullable=False),
    Column("actor", Id, index=True),
    Column("record", Id, index=True),
    Column("type", Text, nullable=False),
    Column("room", Text),
    Column("was", Text),
    Column("other", Id),
    Column("along_with", Id),
    Column("amount", Integer, nullable=False, default=1),
    _imported(),
)

imports = _numbered(
    "imports",
    _bookkeeping(Linked.MOVE),
    _owner(index=True),
    # A keyed hash of the file, so that bringing it again continues this import.
    Column("source", LargeBinary, nullable=False),
    # When it last added something, and the newest ledger entry then: a bare undo takes whichever came later.
    Column("at", Moment),
    Column("after_entry", Id),
    # The settings that it changed, each with its old and new value.
    Column("settings", JSON(none_as_null=True)),
)

# Fingerprints (keyed hashes, never text) of what an import brought or, where `imported` is NULL, of what was erased.
marks = _numbered(
    "marks",
    _bookkeeping(Linked.MOVE),
    _owner(),
    Column("digest", LargeBinary, nullable=False),
    _imported(),
    # The id here that an id in the file maps to, and whether the import created that row.
    Column("target", Id),
    Column("made", Boolean, nullable=False, default=False),
    Index(None, "owner", "digest"),
    Index(None, "owner", "imported"),
)

mark_keys = _table(
    "mark_keys",
    Impersonal("one random key: the fingerprints of two linked people still match, and a backup names its store"),
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, nullable=False),
)

jobs = _numbered(
    "jobs",
    _bookkeeping(Linked.MOVE),
    _owner(nullable=True, index=True),
    Column("kind", Text, nullable=False),
    Column("subject", Id, nullable=False),
    Column("ids", JSON(none_as_null=True)),
    Column("due_at", Moment, nullable=False),
    Column("requests", Integer, nullable=False, default=1),
    Column("attempts", Integer, nullable=False, default=0),
    Column("lease", Text),
    Column("leased_until", Moment),
    UniqueConstraint("kind", "subject"),
    Index(None, "kind", "due_at"),
)

# The bot's own state

inbox = _numbered(
    "inbox",
    Personal(Heard.NEVER, Forgotten.ONCE_HANDLED, Linked.MOVE, exported=False),
    _owner(index=True),
    Column("message", Text, nullable=False, unique=True),
    Column("received_at", Moment, nullable=False, index=True),
    Column("event", Text),
    # The process that is handling it. Another takes over only once that one has died.
    Column("process", Text),
    # The finished replies, and on PostgreSQL which of them have been sent. Both are cleared with the event.
    Column("answer", Text),
    Column("sent", Text),
    _sparse_index("inbox_unhandled", "process", where="event IS NOT NULL"),
)
HANDLED = dict.fromkeys(("event", "process", "answer", "sent"))
"""The values of an inbox row that is done with."""

# A notice for someone on a channel that another process serves. `once` keeps a second process from repeating it.
relayed = _numbered(
    "relayed",
    _bookkeeping(Linked.MOVE),
    _owner(nullable=True, index=True),
    Column("account", Text, nullable=False),
    Column("reply", Text),
    Column("once", Text, unique=True),
    Column("expires_at", Moment, nullable=False),
)

# When a process last asked the others to drop a person's unsaved turns, in one place or, with "*", in all.
drop_requests = _table(
    "drop_requests",
    _bookkeeping(Linked.DROP),
    _owner(primary_key=True),
    Column("place", Text, primary_key=True),
    Column("process", Text, primary_key=True),
    Column("at", Moment, nullable=False),
)

buttons = _table(
    "buttons",
    _bookkeeping(Linked.DROP),
    Column("token", Text, primary_key=True),
    _owner(index=True),
    Column("offer", Text, nullable=False, index=True),
    Column("action", JSON, nullable=False),
    Column("awaits_confirm", Boolean, nullable=False),
    Column("expires_at", Moment, nullable=False),
)

link_codes = _table(
    "link_codes",
    _bookkeeping(Linked.DROP),
    Column("digest", Text, primary_key=True),
    _owner(index=True),
    Column("account", Text, nullable=False),
    Column("expires_at", Moment, nullable=False),
)

# Dashboard links, dashboard sessions and API tokens, as hashes.
web_keys = _numbered(
    "web_keys",
    _bookkeeping(Linked.MOVE),
    _owner(index=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment),
    # The project that a token is held to. No foreign key: a restore brings tokens whose project its backup may lack.
    Column("project", Id),
    Column("read_only", Boolean),
)

guesses = _numbered(
    "guesses",
    Impersonal("wrong codes count against an account for an hour, which erasing its memory must not reset"),
    Column("account", Text, nullable=False, index=True),
    Column("at", Moment, nullable=False),
)

rate_counts = _table(
    "rate_counts",
    Impersonal("what a person or an account has sent this minute, which erasing a memory must not reset"),
    # A hash of the limit's name and the sender's id.
    Column("sender", Text, primary_key=True),
    Column("started", Moment, nullable=False),
    Column("sent", Integer, nullable=False),
)

grants = _table(
    "grants",
    Impersonal("the operator's list of who may talk to the bot; erasing a memory must not lift a ban"),
    Column("id", Text, primary_key=True),
    Column("standing", Text, nullable=False),
    Column("name", Text),
    Column("kind", Text),
    Column("by_moderator", Boolean),
    # The server or group that the rule was made in, whose moderators may see it.
    Column("server", Text),
    Column("daily_tokens", BigInteger),
    Column("monthly_tokens", BigInteger),
)

provider_spending = _table(
    "provider_spending",
    Impersonal("a day's total for one provider"),
    Column("day", Date, primary_key=True),
    Column("provider", Text, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
)

person_spending = _table(
    "person_spending",
    _belonging(Linked.MERGE),
    Column("day", Date, primary_key=True),
    _owner(primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Index(None, "owner", "day"),
)

place_spending = _table(
    "place_spending",
    Impersonal("a day's total for everyone in one room or server"),
    Column("place", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
)

usage = _table(
    "usage",
    Impersonal("what a day's tokens were spent on, whoever spent them, so that totals outlive an erasure"),
    Column("day", Date, primary_key=True),
    # The empty string for what belongs to no room.
    Column("room", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("purpose", Text, primary_key=True),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
)

account_usage = _table(
    "account_usage",
    _bookkeeping(Linked.MOVE),
    Column("day", Date, primary_key=True),
    Column("account", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    _owner(index=True),
    Column("name", Text, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
)

capped_roles = _table(
    "capped_roles",
    Impersonal("a role's cap follows an account into private chats, and erasing its memory must not lift it"),
    # A hash of the account.
    Column("account", Text, primary_key=True),
    Column("server", Text, primary_key=True),
    Column("roles", JSON, nullable=False),
    Column("seen", Date, nullable=False),
)

reached_caps = _table(
    "reached_caps",
    Impersonal("a hash for each budget that the operators have been told is used up"),
    Column("digest", Text, primary_key=True),
    Column("renews", Date, nullable=False),
)

carried_spending = _table(
    "carried_spending",
    Impersonal("the month's totals follow an account that is erased or unlinked, so that neither resets a cap"),
    Column("day", Date, primary_key=True),
    # A hash of the day and the account.
    Column("account", Text, primary_key=True),
    # No foreign key: it is the number of a person who may be gone.
    Column("spender", Id, nullable=False),
    Column("tokens", BigInteger, nullable=False),
)

retention_rules = _table(
    "retention_rules",
    Impersonal("the operator's retention settings, now and before: shorter ones prune nothing old until confirmed"),
    Column("retention_days", Integer, primary_key=True, autoincrement=False),
    Column("longest_retention_days", Integer, primary_key=True, autoincrement=False),
    Column("replaced_at", Moment),
)
