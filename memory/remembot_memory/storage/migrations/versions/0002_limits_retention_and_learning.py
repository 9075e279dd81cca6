"""Spending outlives an erasure, earlier retention is known, records say how they came, and tokens have limits."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _keep_what_was_noted()
    _add_what_rooms_own()
    _add_usage()
    _add_what_processes_share()
    op.add_column("records", sa.Column("basis", sa.Text(), nullable=True))
    op.add_column("records", sa.Column("learning", sa.Text(), nullable=True))
    op.add_column("records", sa.Column("held_until", sa.DateTime(timezone=True), nullable=True))
    op.drop_index(op.f("records_by_owner_waiting"), "records")
    op.create_index(op.f("records_by_owner_waiting_type"), "records", ["owner", "waiting", "type"])
    op.add_column("records", sa.Column("brief", sa.Boolean(), nullable=True))
    op.add_column("records", sa.Column("agent", sa.Text(), nullable=True))
    op.add_column("records", sa.Column("features", sa.Text(), nullable=True))
    op.add_column("people", sa.Column("language", sa.Text(), nullable=True))
    op.add_column("people", sa.Column("app_language", sa.Text(), nullable=True))
    op.add_column("accounts", sa.Column("last_private", sa.Text(), nullable=True))
    op.add_column("inbox", sa.Column("answer", sa.Text(), nullable=True))
    op.add_column("inbox", sa.Column("sent", sa.Text(), nullable=True))
    op.add_column("web_keys", sa.Column("project", Id, nullable=True))
    op.add_column("web_keys", sa.Column("read_only", sa.Boolean(), nullable=True))
    op.create_table(
        "carried_spending",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("spender", Id, nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "account", name=op.f("carried_spending_key")),
    )
    op.create_table(
        "retention_rules",
        sa.Column("retention_days", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("longest_retention_days", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("replaced_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("retention_days", "longest_retention_days", name=op.f("retention_rules_key")),
    )


def _add_what_rooms_own() -> None:
    op.create_index(op.f("rooms_by_parent"), "rooms", ["parent"])
    op.add_column("conversations", sa.Column("team", sa.Boolean()))
    op.add_column("records", sa.Column("notify", sa.Text()))
    for_someone = sa.text("notify IS NOT NULL")
    op.create_index(
        "reminders_by_member", "records", ["notify"], sqlite_where=for_someone, postgresql_where=for_someone
    )
    op.add_column("records", sa.Column("pinned_for_room", sa.Boolean()))
    op.add_column("grants", sa.Column("name", sa.Text()))
    op.add_column("grants", sa.Column("kind", sa.Text()))
    op.add_column("grants", sa.Column("by_moderator", sa.Boolean()))
    op.add_column("grants", sa.Column("server", sa.Text()))
    op.add_column("grants", sa.Column("daily_tokens", sa.BigInteger()))
    op.add_column("grants", sa.Column("monthly_tokens", sa.BigInteger()))
    op.create_table(
        "room_settings",
        sa.Column("id", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Boolean()) for name in ("team", "open_notes")),
        *(sa.Column(name, sa.Text()) for name in ("persona", "instructions", "model", "mode", "language")),
        *(sa.Column(name, sa.Boolean()) for name in ("deep", "history")),
        sa.PrimaryKeyConstraint("id", name=op.f("room_settings_key")),
    )
    op.create_table(
        "reply_messages",
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("record", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["record"], ["records.id"], name=op.f("reply_messages_record_exists"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("message", name=op.f("reply_messages_key")),
    )
    op.create_index(op.f("reply_messages_by_record"), "reply_messages", ["record"])
    op.create_table(
        "members",
        sa.Column("owner", Id, nullable=False),
        sa.Column("room", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("earlier_name", sa.Text()),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["owner"], ["people.id"], name=op.f("members_owner_exists"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("owner", "room", name=op.f("members_key")),
    )
    op.create_index(op.f("members_by_room"), "members", ["room"])
    op.create_table(
        "documents",
        sa.Column("id", Id, nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folder_of", sa.Text()),
        sa.Column("embedder", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("added_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("documents_key")),
        sa.UniqueConstraint("place", "name", name=op.f("documents_unique_place_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "passages",
        sa.Column("id", Id, nullable=False),
        sa.Column("document", Id, nullable=False),
        sa.Column("heading", sa.Text(), nullable=False),
        sa.Column("page", sa.Integer()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("embedder", sa.Text(), nullable=False),
        sa.Column("vectors", sa.LargeBinary()),
        sa.ForeignKeyConstraint(
            ["document"], ["documents.id"], name=op.f("passages_document_exists"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("passages_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("passages_by_document"), "passages", ["document"])


def _add_usage() -> None:
    op.create_index(op.f("person_spending_by_owner_day"), "person_spending", ["owner", "day"])
    op.create_table(
        "place_spending",
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("place", "day", name=op.f("place_spending_key")),
    )
    op.create_table(
        "usage",
        sa.Column("day", sa.Date(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("room", "model", "purpose")),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("input_tokens", "output_tokens")),
        sa.PrimaryKeyConstraint("day", "room", "model", "purpose", name=op.f("usage_key")),
    )
    op.create_table(
        "account_usage",
        sa.Column("day", sa.Date(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("account", "model")),
        sa.Column("owner", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("input_tokens", "output_tokens")),
        sa.ForeignKeyConstraint(["owner"], ["people.id"], name=op.f("account_usage_owner_exists"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("day", "account", "model", name=op.f("account_usage_key")),
    )
    op.create_index(op.f("account_usage_by_owner"), "account_usage", ["owner"])
    op.create_table(
        "capped_roles",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("account", "server")),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("seen", sa.Date(), nullable=False),
        sa.PrimaryKeyConstraint("account", "server", name=op.f("capped_roles_key")),
    )
    op.create_table(
        "reached_caps",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("renews", sa.Date(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("reached_caps_key")),
    )


def _add_what_processes_share() -> None:
    op.create_table(
        "rate_counts",
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("started", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sent", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("sender", name=op.f("rate_counts_key")),
    )
    op.create_table(
        "drop_requests",
        sa.Column("owner", Id, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("place", "process")),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["owner"], ["people.id"], name=op.f("drop_requests_owner_exists"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("owner", "place", "process", name=op.f("drop_requests_key")),
    )


def _keep_what_was_noted() -> None:
    """The first release would prune messages that it had answered with "Noted.". Its trace of those is empty."""
    records = sa.table("records", sa.column("id"), sa.column("text", sa.Text()), sa.column("deliberate", sa.Boolean()))
    traces = sa.table("traces", sa.column("turn"), sa.column("detail", sa.JSON()))
    no_model, no_items = traces.c.detail["model"].as_string(), traces.c.detail[("items", 0, "id")].as_string()
    noted = sa.select(traces.c.turn).where(no_model.is_(None), no_items.is_(None))
    op.execute(records.update().where(records.c.id.in_(noted), ~records.c.text.contains("?")).values(deliberate=True))
