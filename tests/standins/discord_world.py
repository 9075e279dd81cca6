"""What the Discord stand-in knows, and how each thing looks on the wire."""

import itertools
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import reduce
from operator import or_

DISCORD_EPOCH_MS = 1_420_070_400_000
VIEW_CHANNEL = 1 << 10
SEND_MESSAGES = 1 << 11
MANAGE_MESSAGES = 1 << 13
READ_HISTORY = 1 << 16
EVERYONE_MAY = VIEW_CHANNEL | SEND_MESSAGES | READ_HISTORY
EPHEMERAL = 1 << 6
TEXT, CATEGORY, FORUM = 0, 4, 15

_counter = itertools.count()
_CODE_OR_ESCAPE = re.compile(r"(```.*?```|`[^`]+`)|\\([^\w\s]|_)", re.DOTALL)


def new_snowflake():
    return str((int(time.time() * 1000) - DISCORD_EPOCH_MS) << 22 | next(_counter) % (1 << 22))


def now():
    return datetime.now(UTC).isoformat()


@dataclass(eq=False)
class Role:
    name: str
    permissions: int = 0
    snowflake: str = field(default_factory=new_snowflake)

    @property
    def id(self):
        return f"discord:{self.snowflake}"

    @property
    def mention(self):
        return f"<@&{self.snowflake}>"

    def wire(self):
        colors = {"primary_color": 0, "secondary_color": None, "tertiary_color": None}
        return {"id": self.snowflake, "name": self.name, "permissions": str(self.permissions), "colors": colors}


@dataclass(eq=False)
class Account:
    name: str
    bot: bool = False
    dms_open: bool = True
    roles: list[Role] = field(default_factory=list)
    in_server: bool = True
    is_the_bot: bool = False
    snowflake: str = field(default_factory=new_snowflake)

    @property
    def account(self):
        return f"discord:{self.snowflake}"

    @property
    def mention(self):
        return f"<@{self.snowflake}>"

    @property
    def permissions(self):
        return reduce(or_, (role.permissions for role in self.roles), EVERYONE_MAY)

    def wire(self):
        names = {"username": self.name, "global_name": self.name, "discriminator": "0"}
        return {"id": self.snowflake, "avatar": None, "bot": self.bot, **names}

    def wire_member(self):
        roles = [role.snowflake for role in self.roles]
        return {"user": self.wire(), "roles": roles, "joined_at": now(), "flags": 0, "deaf": False, "mute": False}


@dataclass(eq=False)
class Place:
    """A channel or thread of a server, a group DM, or one person's direct messages with the bot."""

    name: str = ""
    guild: str | None = None
    public: bool = False
    parent: "Place | None" = None
    direct_with: Account | None = None
    type: int = TEXT
    topic: str | None = None
    category: "Place | None" = None
    members: list = field(default_factory=list)
    """The people and roles that may read it although it is not public."""
    archived: bool = False
    opening: "Post | None" = None
    snowflake: str = field(default_factory=new_snowflake)

    @property
    def id(self):
        return f"discord:{self.snowflake}"

    @property
    def mention(self):
        return f"<#{self.snowflake}>"

    def wire(self):
        if self.direct_with:
            return {"id": self.snowflake, "type": 1, "recipients": [self.direct_with.wire()]}
        if self.guild is None:
            return {"id": self.snowflake, "type": 3, "name": self.name, "recipients": []}
        channel = {"id": self.snowflake, "guild_id": self.guild, "name": self.name}
        if self.parent:
            return channel | {
                "type": 11 if self.public else 12,
                "parent_id": self.parent.snowflake,
                "owner_id": "1",
                "message_count": 0,
                "member_count": 1,
                "thread_metadata": {"archived": self.archived, "auto_archive_duration": 60, "archive_timestamp": now()},
            }
        hidden = {"id": self.guild, "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)}
        let_in = [
            {"id": each.snowflake, "type": int(isinstance(each, Account)), "allow": str(VIEW_CHANNEL), "deny": "0"}
            for each in self.members
        ]
        return channel | {
            "type": self.type,
            "position": 0,
            "topic": self.topic,
            "parent_id": self.category and self.category.snowflake,
            "permission_overwrites": [] if self.public else [hidden, *let_in],
        }


@dataclass(frozen=True)
class Shown:
    text: str
    room: str | None
    only_for: str | None


@dataclass(eq=False)
class Post:
    """A message. It follows edits."""

    author: Account
    place: Place
    content: str = ""
    components: list = field(default_factory=list)
    file: tuple[str, bytes] | None = None
    flags: int = 0
    reader: Account | None = None
    reply_to: "Post | None" = None
    mentions: tuple[Account, ...] = ()
    fields: dict = field(default_factory=dict)
    """More of Discord's message object, such as `embeds` or `attachments`."""
    notified: list[str] = field(default_factory=list)
    """The accounts that the bot's message pinged."""
    edited_at: str | None = None
    deleted: bool = False
    snowflake: str = field(default_factory=new_snowflake)

    @property
    def id(self):
        return f"discord:{self.snowflake}"

    @property
    def text(self):
        """The content without the backslashes that Discord hides from its readers."""
        return _CODE_OR_ESCAPE.sub(lambda found: found[1] or found[2], self.content)

    @property
    def buttons(self):
        return [button["label"] for row in self.components for button in row["components"]]

    @property
    def room(self):
        return None if self.place.direct_with else self.place.id

    @property
    def only_for(self):
        reader = self.place.direct_with or self.reader
        return reader.account if reader else None

    def __repr__(self):
        return f"Post({self.content!r}, buttons={self.buttons}, room={self.room}, only_for={self.only_for})"

    def wire(self, *, whole=False):
        # Without the privileged intent, a bot reads only its DMs, its own words and what mentions it.
        readable = whole or self.place.guild is None or any(each.is_the_bot for each in (self.author, *self.mentions))
        message = {
            "id": self.snowflake,
            "channel_id": self.place.snowflake,
            "type": 19 if self.reply_to else 0,
            "author": self.author.wire(),
            "content": self.content,
            "timestamp": now(),
            "edited_timestamp": self.edited_at,
            "mentions": [account.wire() for account in self.mentions],
            "mention_roles": re.findall(r"<@&(\d+)>", self.content),
            "attachments": [self._wire_file()] if self.file else [],
            "embeds": [],
            "components": self.components,
            "flags": self.flags,
        } | self.fields
        if not readable:
            message |= {"content": "", "attachments": [], "embeds": [], "components": []}
            message.pop("poll", None)
        if self.place.guild:
            message |= {"guild_id": self.place.guild, "member": self.author.wire_member()}
        if self.reply_to:
            message["message_reference"] = {"channel_id": self.place.snowflake, "message_id": self.reply_to.snowflake}
            message["referenced_message"] = None if self.reply_to.deleted else self.reply_to.wire(whole=whole)
        return message

    def _wire_file(self):
        name, content = self.file
        return {"id": self.snowflake, "filename": name, "size": len(content), "url": "", "proxy_url": ""}


@dataclass(eq=False)
class Interaction:
    user: Account
    place: Place
    data: dict
    pressed: Post | None = None
    acknowledged: bool = False
    thinking: bool = False
    ephemeral: bool = False
    expired: bool = False
    original: Post | None = None
    form: dict | None = None
    """The modal that the bot answered with."""
    snowflake: str = field(default_factory=new_snowflake)

    @property
    def id(self):
        return f"discord:{self.snowflake}"

    @property
    def token(self):
        return f"interaction-token-{self.snowflake}"

    def wire(self, application):
        interaction = {
            "id": self.snowflake,
            "application_id": application,
            "type": 3 if self.pressed else 5 if "components" in self.data else 2,
            "token": self.token,
            "version": 1,
            "data": self.data,
            "channel": self.place.wire(),
            "channel_id": self.place.snowflake,
            "attachment_size_limit": 10 * 2**20,
            "locale": self.user.locale,
        }
        if self.pressed:
            interaction["message"] = self.pressed.wire()
        if self.place.guild is None:
            return interaction | {"context": 1 if self.place.direct_with else 2, "user": self.user.wire()}
        member = self.user.wire_member() | {"permissions": str(self.user.permissions)}
        return interaction | {"context": 0, "guild_id": self.place.guild, "member": member}


class World:
    """One bot in one server."""

    def __init__(self):
        self.bot = Account("Remembot", bot=True, is_the_bot=True)
        self.guild = str(int(new_snowflake()) | 1 << 22)  # Of two shards, it is on the one without direct messages.
        self.moderators = Role("Moderators", MANAGE_MESSAGES)
        self.roles = [Role("@everyone", EVERYONE_MAY, self.guild), self.moderators]
        self.content_intent = False
        """Whether the bot asked for message content, and got it."""
        self.accounts = {}
        self.places = {}
        self.posts = {}
        self.interactions = {}
        self.commands = []
        self.shown = []
        self.violations = []

    def add_place(self, place):
        self.places[place.snowflake] = place
        return place

    def add_post(self, post):
        self.posts[post.snowflake] = post
        return post

    def direct(self, account):
        known = (place for place in self.places.values() if place.direct_with is account)
        return next(known, None) or self.add_place(Place(direct_with=account))

    def mentioned_in(self, text):
        known = self.accounts | {self.bot.snowflake: self.bot}
        return tuple(known[id_] for id_ in dict.fromkeys(re.findall(r"<@(\d+)>", text)) if id_ in known)

    def wire_guild(self):
        places = [place for place in self.places.values() if place.guild and not place.archived]
        return {
            "id": self.guild,
            "name": "Test server",
            "owner_id": "1",
            "unavailable": False,
            "roles": [role.wire() for role in self.roles],
            "channels": [place.wire() for place in places if not place.parent],
            "threads": [place.wire() for place in places if place.parent],
            "members": [self.bot.wire_member()],
            "member_count": len(self.accounts) + 1,
        }
