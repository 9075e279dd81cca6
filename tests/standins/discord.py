"""Discord on a loopback port, for a real discord.py client in this process or another.

A request that breaks the spec or a limit, or takes an unknown route, fails the test when the stand-in closes.
"""

import asyncio

from aiohttp import web

from tests.standins.discord_api import PREFIX, Api
from tests.standins.discord_gateway import Gateway
from tests.standins.discord_world import (
    CATEGORY,
    FORUM,
    Account,
    Interaction,
    Place,
    Post,
    Role,
    World,
    new_snowflake,
    now,
)

PATIENCE_SECONDS = 30


class DiscordStandIn:
    name = "discord"
    token = "c3RhbmQtaW4.not-a-real.discord-token"

    def __init__(self):
        self._change = asyncio.Event()
        self._returned = set()
        self._unannounced = []
        self.uploads = {}
        self.world = World()
        self.api = Api(self.world, self.token, self._change.set)
        self.gateway = Gateway(self.world, self.token, self._change.set)
        self.server = f"discord:{self.world.guild}"
        self.shown = self.world.shown

    async def __aenter__(self):
        app = web.Application(client_max_size=32 * 2**20, middlewares=[self._report_crashes])
        app.add_routes([web.get("/gateway", self.gateway.serve), *self.api.routes()])
        app.router.add_get("/attachments/{id}", self._serve_upload)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.gateway.resume_url = f"ws://{address}/gateway"
        self._address = address
        self.env = {
            "DISCORD_TOKEN": self.token,
            "REMEMBOT_DISCORD_API_URL": f"http://{address}{PREFIX}",
            "REMEMBOT_DISCORD_GATEWAY_URL": self.gateway.resume_url,
        }
        return self

    async def __aexit__(self, *_):
        await self.gateway.drop()
        await self._runner.cleanup()
        assert not self.world.violations, "Discord would refuse:\n" + "\n".join(self.world.violations)

    @property
    def replies(self):
        """The bot's messages that are still there."""
        return [post for post in self.world.posts.values() if post.author.is_the_bot and not post.deleted]

    def user(self, name, *, admin=False, roles=(), bot=False):
        """An admin has the Moderators role. Put anyone's or anything's `.mention` in a text to mention them."""
        user = User(self, name, roles=[*roles, *[self.world.moderators] * admin], bot=bot)
        self.world.accounts[user.snowflake] = user
        return user

    def role(self, name, permissions=0):
        self.world.roles.append(role := Role(name, permissions))
        self._unannounced.append(("GUILD_ROLE_CREATE", lambda: {"guild_id": self.world.guild, "role": role.wire()}))
        return role

    def category(self, name):
        return self.room(name, type=CATEGORY)

    def forum(self, name, **details):
        return self.room(name, type=FORUM, **details)

    def room(self, name, *, public=True, **details):
        """`details` are Place's fields: `category`, `topic`, `members`."""
        return self._create("CHANNEL_CREATE", Place(name, self.world.guild, public, **details))

    def thread(self, room, name, *, public=True, **details):
        return self._create("THREAD_CREATE", Place(name, self.world.guild, public, parent=room, **details))

    def group_dm(self, name):
        """The bot is not in it, so only commands and presses reach it from there."""
        return self.world.add_place(Place(name))

    async def restrict(self, room):
        await self._announce_new_rooms()
        room.public = False
        await self.dispatch("CHANNEL_UPDATE", room.wire())

    async def delete_room(self, room):
        del self.world.places[room.snowflake]
        await self.dispatch("THREAD_DELETE" if room.parent else "CHANNEL_DELETE", room.wire())

    async def remove_bot(self):
        await self.dispatch("GUILD_DELETE", {"id": self.world.guild})

    async def add_bot(self):
        await self.dispatch("GUILD_CREATE", {k: v for k, v in self.world.wire_guild().items() if k != "unavailable"})

    async def dispatch(self, event, data):
        await self._announce_new_rooms()
        await self.gateway.dispatch(event, data)

    async def ready(self, timeout=PATIENCE_SECONDS):
        # The end of a process that was just killed may still be waiting in its socket.
        await asyncio.sleep(0.01)
        await self.until(lambda: self.gateway.connected and self.api.commands_current, "a connected bot", timeout)

    async def next_reply(self, containing=None, timeout=PATIENCE_SECONDS):
        def find():
            fresh = (post for post in self.replies if post not in self._returned)
            return next((post for post in fresh if (containing or "") in post.text), None)

        post = await self.until(find, f"a reply containing {containing!r}" if containing else "a reply", timeout)
        self._returned.add(post)
        return post

    async def until(self, condition, wanted="the condition", timeout=PATIENCE_SECONDS):
        """Checks `condition` again after each request from the bot, and returns its first true result."""
        try:
            async with asyncio.timeout(timeout):
                while not (result := condition()):
                    self._change.clear()
                    await self._change.wait()
        except TimeoutError:
            seen = "".join(f"\n  {line}" for line in [*self.replies, *self.world.violations]) or " nothing"
            raise AssertionError(f"Waited {timeout} s for {wanted}, and saw:{seen}") from None
        return result

    def upload(self, name, content):
        """Put a file on the CDN, and describe it as Discord does."""
        self.uploads[id_ := new_snowflake()] = content
        url = f"http://{self._address}/attachments/{id_}"
        return {"id": id_, "filename": name, "size": len(content), "url": url, "proxy_url": url}

    async def _serve_upload(self, request):
        content = self.uploads.get(request.match_info["id"])
        return web.Response(status=404) if content is None else web.Response(body=content)

    def _create(self, event, place):
        if not place.archived:
            self._unannounced.append((event, place.wire))
        return self.world.add_place(place)

    async def _announce_new_rooms(self):
        while self._unannounced:
            event, wire = self._unannounced.pop(0)
            await self.gateway.dispatch(event, wire())

    @web.middleware
    async def _report_crashes(self, request, handler):
        try:
            return await handler(request)
        except ConnectionError:
            return web.Response(status=400)
        except Exception as error:
            self.world.violations.append(f"{request.method} {request.path} broke the stand-in: {error!r}")
            return web.Response(status=400)


class User(Account):
    locale = "en-US"

    def __init__(self, platform, name, **details):
        super().__init__(name, **details)
        self._platform = platform
        self._world = platform.world

    async def say(self, text, room=None, *, reply_to=None, **options):
        """Like Discord's own app, sends as plain text a command that does not fit the registered ones."""
        place = room or self._world.direct(self)
        if command := self._native_command(text, options):
            return await self._interact(place, command)
        return await self.post(self._addressed(text, place), room, reply_to=reply_to)

    async def post(self, text, room=None, *, reply_to=None, snowflake=None, **fields):
        """Send exactly this text. `fields` are added to Discord's message object."""
        post = Post(self, room or self._world.direct(self), text, reply_to=reply_to, fields=fields)
        post.mentions, post.snowflake = self._world.mentioned_in(text), snowflake or post.snowflake
        self._world.add_post(post)
        if post.place.guild or post.place.direct_with:
            await self._platform.dispatch("MESSAGE_CREATE", self._wire(post))
        return post

    async def open_post(self, forum, title, text):
        """Start a forum post, and return its thread. The first message is the thread's `opening`."""
        thread = self._platform.thread(forum, title)
        thread.opening = await self.post(text, thread, snowflake=thread.snowflake)
        return thread

    async def leave(self, room=None):
        """Leave a private room, or else the server. Discord tells a bot with no privileged intent of neither."""
        if room is None or room.public:
            self.in_server = False
            return
        room.members.remove(self)
        if not room.parent:
            await self._platform.dispatch("CHANNEL_UPDATE", room.wire())

    async def attach(self, command, name, content, room=None, *, typed=False, **options):
        """Send a file: in a slash command's first file option, or with a private message that has the command typed."""
        place, file = room or self._world.direct(self), self._platform.upload(name, content)
        if typed:
            post = self._world.add_post(Post(self, place, command))
            return await self._platform.dispatch("MESSAGE_CREATE", post.wire() | {"attachments": [file]})
        [declared] = [known for known in self._world.commands if f"/{known['name']}" == command.split()[0]]
        option = next(option for option in declared["options"] if option["type"] == 11)
        data = self._native_command(command, options) | {"resolved": {"attachments": {file["id"]: file}}}
        data["options"].append({"name": option["name"], "type": 11, "value": file["id"]})
        return await self._interact(place, data)

    async def press(self, seen, label):
        assert seen.only_for in (None, self.account), f"{self.name} cannot see {seen}"
        assert label in seen.buttons, f"No button {label!r} on {seen}"
        buttons = [button for row in seen.components for button in row["components"]]
        data = {"component_type": 2, "custom_id": buttons[seen.buttons.index(label)]["custom_id"]}
        return await self._interact(seen.place, data, pressed=seen)

    async def remember_this(self, sent):
        return await self._message_command("Remember this", sent)

    async def ask_about(self, sent, question=""):
        """Choose Apps → Ask about this, and send the form."""
        opened = await self._message_command("Ask about this", sent)
        return await self.submit(sent.place, await self._platform.until(lambda: opened.form, "a form"), question)

    async def submit(self, place, form, text):
        [label] = form["components"]
        field = {"type": 4, "id": 2, "custom_id": label["component"]["custom_id"], "value": text}
        data = {"custom_id": form["custom_id"], "components": [{"type": 18, "id": 1, "component": field}]}
        return await self._interact(place, data)

    async def edit(self, sent, text):
        sent.content, sent.edited_at = self._addressed(text, sent.place), now()
        sent.mentions = self._world.mentioned_in(sent.content)
        await self._platform.dispatch("MESSAGE_UPDATE", self._wire(sent))

    async def delete(self, sent):
        sent.deleted = True
        ids = {name: value for name, value in sent.wire().items() if name in ("id", "channel_id", "guild_id")}
        await self._platform.dispatch("MESSAGE_DELETE", ids)

    def _addressed(self, text, place):
        return text if place.direct_with else f"{self._world.bot.mention} {text}"

    def _wire(self, post):
        return post.wire(whole=self._world.content_intent)

    async def _message_command(self, name, sent):
        assert name in [command["name"] for command in self._world.commands], f"{name} is not in the Apps menu"
        target = {sent.snowflake: sent.wire(whole=True)}
        data = {"type": 3, "name": name, "target_id": sent.snowflake, "resolved": {"messages": target}}
        return await self._interact(sent.place, data)

    def _native_command(self, text, values):
        name, *rest = text.split(maxsplit=1) or [""]
        command = next((command for command in self._world.commands if f"/{command['name']}" == name), None)
        if command is None or (rest and "options" not in command):
            return None
        options = command.get("options", [])
        values = ({options[0]["name"]: rest[0]} if rest else {}) | values
        if not all(_accepts(option, values.get(option["name"])) for option in options):
            return None
        given = [{"name": name, "type": 3, "value": value} for name, value in values.items()]
        users = {each.snowflake: each.wire() for each in self._world.mentioned_in(" ".join(values.values()))}
        return {"id": command["id"], "type": 1, "name": command["name"], "options": given, "resolved": {"users": users}}

    async def _interact(self, place, data, pressed=None):
        interaction = Interaction(self, place, data, pressed)
        self._world.interactions[interaction.token] = interaction
        await self._platform.dispatch("INTERACTION_CREATE", interaction.wire(self._world.bot.snowflake))
        return interaction


def _accepts(option, value):
    if value is None:
        return not option.get("required")
    return "choices" not in option or value in [choice["value"] for choice in option["choices"]]
