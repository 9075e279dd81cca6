"""The Discord stand-in's REST API."""

import json
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tests.standins import discord_rules as rules
from tests.standins.discord_world import EPHEMERAL, Account, Post, Shown, new_snowflake, now

PREFIX = "/api/v10"
MESSAGES = "/channels/{channel_id}/messages"
MESSAGE = MESSAGES + "/{message_id}"
COMMANDS = "/applications/{application_id}/commands"
MEMBER = "/guilds/{guild_id}/members/{user_id}"
THREAD_MEMBER = "/channels/{channel_id}/thread-members/{user_id}"
USER = "/users/{user_id}"
CALLBACK = "/interactions/{interaction_id}/{interaction_token}/callback"
FOLLOW_UP = "/webhooks/{webhook_id}/{webhook_token}"
ORIGINAL = FOLLOW_UP + "/messages/@original"
GATEWAY_ONLY = ("channels", "threads", "members", "unavailable")


class Refusal(Exception):
    def __init__(self, status, code, **details):
        self.status = status
        self.body = {"code": code, "message": "Refused by the stand-in", **details}


@dataclass
class Request:
    method: str
    route: str
    path: dict
    body: dict | list = field(default_factory=dict)
    file: tuple[str, bytes] | None = None
    query: dict = field(default_factory=dict)


class Api:
    def __init__(self, world, token, changed):
        self.requests = []
        self.portal = {}
        """The application's fields that its owner has changed."""
        self.commands_current = False
        self._world = world
        self._token = token
        self._changed = changed
        self._refusals = []
        self._by_nonce = {}

    def refuse_next(self, method, route, status, code=0, **details):
        self._refusals.append((method, route, Refusal(status, code, **details)))

    def expire_nonces(self):
        """As Discord does after a few minutes."""
        self._by_nonce.clear()

    def routes(self):
        handlers = {
            ("GET", "/users/@me"): self._log_in,
            ("GET", "/oauth2/applications/@me"): self._application,
            ("GET", COMMANDS): self._list_commands,
            ("PUT", COMMANDS): self._set_commands,
            ("POST", "/users/@me/channels"): self._open_direct,
            ("POST", "/channels/{channel_id}/typing"): lambda request: None,
            ("GET", USER): lambda request: self._account(request).wire(),
            ("GET", "/guilds/{guild_id}"): self._guild,
            ("GET", MEMBER): self._member,
            ("GET", "/channels/{channel_id}"): lambda request: self._place(request).wire(),
            ("GET", THREAD_MEMBER): self._thread_member,
            ("GET", MESSAGES): self._list_messages,
            ("GET", MESSAGE): lambda request: self._post(request).wire(whole=self._world.content_intent),
            ("POST", MESSAGES): self._create_message,
            ("PATCH", MESSAGE): lambda request: self._write(self._own_post(request), request),
            ("DELETE", MESSAGE): lambda request: self._delete(self._own_post(request)),
            ("POST", CALLBACK): self._acknowledge,
            ("POST", FOLLOW_UP): self._follow_up,
            ("PATCH", ORIGINAL): self._edit_original,
            ("DELETE", ORIGINAL): self._delete_original,
        }
        known = [
            web.route(method, PREFIX + route, partial(self._serve, route, handler))
            for (method, route), handler in handlers.items()
        ]
        return [*known, web.route("*", "/{rest:.*}", self._unknown)]

    async def _unknown(self, raw):
        self._world.violations.append(f"unknown route {raw.method} {raw.path}")
        return _respond({"code": 0, "message": "404: Not Found"}, 404)

    async def _serve(self, route, handler, raw):
        request = Request(raw.method, route, dict(raw.match_info), *await _read(raw), dict(raw.query))
        self.requests.append(request)
        try:
            if "_token}" not in route and raw.headers.get("Authorization") != f"Bot {self._token}":
                raise Refusal(401, 0)
            self._require(request, rules.against_spec(request.method, route, request.body, raw.query))
            self._refuse_if_told(request)
            result = handler(request)
            return web.Response(status=204) if result is None else _respond(result)
        except Refusal as refusal:
            return _respond(refusal.body, refusal.status)
        finally:
            self._changed()

    def _require(self, request, problems):
        if violations := [f"{request.method} {request.route}: {problem}" for problem in problems]:
            self._world.violations += violations
            raise Refusal(400, 50035)

    def _refuse_if_told(self, request):
        for index, (method, route, refusal) in enumerate(self._refusals):
            if (method, route) == (request.method, request.route):
                del self._refusals[index]
                raise refusal

    def _log_in(self, request):
        self.commands_current = False
        return self._world.bot.wire()

    def _application(self, request):
        return {
            "id": self._world.bot.snowflake,
            "name": self._world.bot.name,
            "description": "",
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": Account("Owner").wire(),
            "verify_key": "",
            "approximate_guild_count": 1,
        } | self.portal

    def _list_commands(self, request):
        self.commands_current = bool(self._world.commands)
        if request.query.get("with_localizations") == "true":
            return self._world.commands[::-1]
        return [_without_localizations(command) for command in self._world.commands[::-1]]

    def _set_commands(self, request):
        self._require(request, rules.against_command_limits(request.body))
        self._world.commands = [
            {"id": new_snowflake(), "version": "1", "description": ""} | _without_empty_fields(command)
            for command in request.body
        ]
        self.commands_current = True
        return self._world.commands

    def _open_direct(self, request):
        account = self._world.accounts.get(str(request.body["recipient_id"]))
        if account is None:
            raise Refusal(400, 50033)
        return self._world.direct(account).wire()

    def _account(self, request):
        return _found(self._world.accounts.get(request.path["user_id"]), 10013)

    def _place(self, request):
        return _found(self._world.places.get(request.path["channel_id"]), 10003)

    def _guild(self, request):
        _found(request.path["guild_id"] == self._world.guild, 10004)
        return {name: value for name, value in self._world.wire_guild().items() if name not in GATEWAY_ONLY}

    def _member(self, request):
        account = self._account(request)
        return _found(account.in_server and account, 10007).wire_member()

    def _thread_member(self, request):
        place, account = self._place(request), self._account(request)
        _found(account in place.members, 10007)
        return {"id": place.snowflake, "user_id": account.snowflake, "join_timestamp": now(), "flags": 0}

    def _list_messages(self, request):
        place, limit = self._place(request), int(request.query.get("limit", 50))
        after, before = int(request.query.get("after", 0)), int(request.query.get("before", 2**63))
        posts = [
            post for post in self._world.posts.values() if post.place is place and not (post.deleted or post.reader)
        ]
        posts = [post for post in posts if after < int(post.snowflake) < before]
        page = posts[:limit] if "after" in request.query else posts[-limit:]
        return [post.wire(whole=self._world.content_intent) for post in reversed(page)]

    def _create_message(self, request):
        place = self._place(request)
        if not (place.guild or place.direct_with):
            raise Refusal(403, 50001)
        if place.direct_with and not place.direct_with.dms_open:
            raise Refusal(403, 50007)
        nonce = request.body.get("nonce")
        if request.body.get("enforce_nonce") and nonce in self._by_nonce:
            return self._by_nonce[nonce].wire()
        post = Post(self._world.bot, place, flags=request.body.get("flags", 0), reply_to=self._replied_to(request))
        message = self._write(post, request)
        self._by_nonce[nonce] = post
        return message

    def _replied_to(self, request):
        if (reference := request.body.get("message_reference")) is None:
            return None
        post = self._world.posts.get(str(reference["message_id"]))
        if post and not post.deleted:
            return post
        if reference.get("fail_if_not_exists", True):
            raise Refusal(400, 50035)
        return None

    def _post(self, request):
        post = self._world.posts.get(request.path["message_id"])
        if post is None or post.deleted or post.reader or post.place.snowflake != request.path["channel_id"]:
            raise Refusal(404, 10008)
        return post

    def _own_post(self, request):
        post = self._post(request)
        self._require(request, [] if post.author.bot else ["someone else's message"])
        return post

    def _write(self, post, request):
        body = request.body
        self._require(request, rules.against_message_limits(body, request.file))
        if post.snowflake in self._world.posts:
            post.edited_at = now()
        post.content = (body.get("content", post.content) or "").strip()
        post.notified += [f"discord:{user}" for user in body.get("allowed_mentions", {}).get("users", ())]
        post.components = body.get("components", post.components)
        if "attachments" in body:
            post.file = request.file
        self._world.shown.append(Shown(post.text, post.room, post.only_for))
        return self._world.add_post(post).wire()

    def _delete(self, post):
        post.deleted = True

    def _acknowledge(self, request):
        interaction = self._world.interactions[request.path["interaction_token"]]
        if interaction.acknowledged:
            raise Refusal(400, 40060)
        kind = request.body["type"]
        fits = kind == 5 or (kind == 6 and interaction.pressed) or (kind == 9 and "components" not in interaction.data)
        self._require(request, [] if fits else [f"callback type {kind}"])
        interaction.form = request.body["data"] if kind == 9 else None
        interaction.acknowledged = True
        interaction.thinking = kind == 5
        interaction.ephemeral = bool(request.body.get("data", {}).get("flags", 0) & EPHEMERAL)
        interaction.original = None if interaction.thinking else interaction.pressed
        return {"interaction": {"id": interaction.snowflake, "type": 3 if interaction.pressed else 2}}

    def _live_interaction(self, request):
        interaction = self._world.interactions[request.path["webhook_token"]]
        self._require(request, [] if interaction.acknowledged else ["the interaction was never acknowledged"])
        if interaction.expired:
            raise Refusal(401, 50027)
        return interaction

    def _follow_up(self, request):
        interaction = self._live_interaction(request)
        flags = request.body.get("flags", 0)
        if interaction.thinking:
            # The first answer takes the place of "thinking…", and keeps its visibility whatever it asks for.
            flags = flags & ~EPHEMERAL | (EPHEMERAL if interaction.ephemeral else 0)
        post = Post(self._world.bot, interaction.place, flags=flags)
        post.reader = interaction.user if flags & EPHEMERAL else None
        message = self._write(post, request)
        if interaction.thinking:
            interaction.thinking, interaction.original = False, post
        return message

    def _edit_original(self, request):
        interaction = self._live_interaction(request)
        if interaction.thinking:
            return self._follow_up(request)
        return self._write(_original(interaction), request)

    def _delete_original(self, request):
        interaction = self._live_interaction(request)
        if not interaction.thinking:
            self._delete(_original(interaction))
        interaction.thinking = False


def _found(thing, code):
    if not thing:
        raise Refusal(404, code)
    return thing


def _original(interaction):
    if interaction.original is None or interaction.original.deleted:
        raise Refusal(404, 10008)
    return interaction.original


def _without_localizations(command):
    kept = {name: value for name, value in command.items() if not name.endswith("_localizations")}
    return kept | ({"options": list(map(_without_localizations, kept["options"]))} if "options" in kept else {})


def _without_empty_fields(part):
    kept = {name: value for name, value in part.items() if value}
    if "options" in kept:
        kept["options"] = [_without_empty_fields(option) for option in kept["options"]]
    return kept


async def _read(raw):
    if raw.content_type != "multipart/form-data":
        return (await raw.json() if raw.can_read_body else {}), None
    parts = {part.name: (part.filename, bytes(await part.read())) async for part in await raw.multipart()}
    return json.loads(parts["payload_json"][1]), parts.get("files[0]")


def _respond(body, status=200):
    # discord.py wants this exact Content-Type, and takes a 429 without Via for a ban.
    headers = {"Content-Type": "application/json", "Via": "1.1 stand-in"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)
