"""A Bot API server on loopback, with people to talk to the bot. It outlives the bot, as Telegram does."""

import asyncio
import json
import time
from collections import defaultdict, deque
from contextlib import suppress
from itertools import count, islice

from aiohttp import web

from tests.standins.telegram_people import BOT, Group, Seen, Shown, User
from tests.standins.telegram_rules import violations

PATIENCE = 30.0
ONLY_IF_LISTED = {"chat_member", "stopped_message_generation"}
STRING_PARAMETERS = ("language_code", "file_id", "text", "action", "callback_query_id")


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


class TelegramStandIn:
    name = "telegram"
    token = f"{BOT['id']}:stand-in_secret-0123456789abcdefghijk"

    def __init__(self):
        self.shown = []
        self.messages = []
        self.requests = []
        self.violations = []
        self.unconfirmed = deque()
        self.menus = {}
        self.chats = {}
        self.authors = {}
        self.uploads = {}
        self.local_folder = None
        """Set it to act as a server that runs with --local, which gives paths and serves no files."""
        self.webhook = ""
        self.privacy_mode = False
        """Only what getMe reports: every message is delivered either way."""
        self.next_id = count(1).__next__
        self.update_ids = count(1000)
        self._unreturned = []
        self._by_id = {}
        self._faults = defaultdict(deque)
        self._poll = None
        self._polls = 0
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=50 * 2**20)
        app.router.add_post("/bot{token}/{method}", self._handle)
        app.router.add_get(f"/file/bot{self.token}/documents/{{id}}", self._serve_upload)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.env = {"TELEGRAM_TOKEN": self.token, "REMEMBOT_TELEGRAM_API_URL": self.url}
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()
        assert not self.violations, "The bot broke Telegram's rules:\n" + "\n".join(self.violations)

    def user(self, name, *, admin=False, username=None):
        """An admin may delete messages in every group. Put someone's `.mention` in a text to mention them."""
        return User(self, name, admin=admin, username=username)

    def room(self, title, *, supergroup=True):
        """Pass supergroup=False for a group that can be upgraded."""
        return Group(self, title, supergroup=supergroup)

    async def ready(self, timeout=PATIENCE):
        polls = self._polls
        await asyncio.sleep(0.01)  # Lets the closed connection of a bot just killed be noticed.
        await self.until(lambda: self._poll or self._polls > polls, "a bot to poll", timeout)

    async def next_reply(self, containing=None, timeout=PATIENCE):
        def match():
            return next((seen for seen in self._unreturned if (containing or "") in seen.text), None)

        seen = await self.until(match, f"a reply containing {containing!r}" if containing else "a reply", timeout)
        self._unreturned.remove(seen)
        return seen

    async def until(self, condition, what="a condition", timeout=PATIENCE):
        """Wait for something that a request from the bot will make true."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not (result := condition()):
                    await self._changed.wait()
                return result
        messages = "\n".join(f"  {seen!r}" for seen in self.messages[-20:]) or "  nothing"
        raise AssertionError(f"Waited {timeout:g} s for {what}. The bot sent:\n{messages}")

    def calls(self, method):
        return [params for name, params in self.requests if name == method]

    def fail(self, method, status, description, **parameters):
        """Refuse the next call of this method."""
        self._faults[method].append(Refusal(status, description, **parameters))

    def garble(self, method, status, page):
        """Answer the next call of this method as a proxy might, with a page that is not JSON."""
        self._faults[method].append(refusal := Refusal(status, ""))
        refusal.body = page

    def stall(self, method):
        """Never answer the next call of this method."""
        self._faults[method].append(None)

    def push(self, **update):
        polls = (params for method, params in reversed(self.requests) if method == "getUpdates")
        if update.keys() & ONLY_IF_LISTED and not update.keys() <= set(next(polls, {}).get("allowed_updates", ())):
            return
        self.unconfirmed.append({"update_id": next(self.update_ids), **update})
        self._notify()

    def message(self, chat, sender, **fields):
        self.authors[id_ := self.next_id()] = sender["id"]
        return {"message_id": id_, "date": int(time.time()), "chat": chat, "from": sender, **fields}

    def delete(self, seen):
        seen.deleted = True
        del self._by_id[seen.raw["chat"]["id"], seen.raw["message_id"]]
        self._unreturned = [other for other in self._unreturned if other is not seen]

    def _notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def _handle(self, request):
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            params = {name: _decoded(name, value) for name, value in (await request.post()).items()}
            result = await self._call(request.match_info["method"], params)
            return web.json_response({"ok": True, "result": result})
        except Refusal as refusal:
            if isinstance(refusal.body, str):
                return web.Response(text=refusal.body, status=refusal.status)
            return web.json_response(refusal.body, status=refusal.status)
        finally:
            self._notify()

    async def _call(self, method, params):
        self.requests.append((method, params))
        handler = getattr(self, f"_on_{method}", None)
        if broken := violations(method, params) or ([] if handler else ["unknown to the stand-in"]):
            self.violations += [f"{method}: {problem}" for problem in broken]
            raise Refusal(400, f"Bad Request: {broken[0]}")
        if self._faults[method]:
            self._notify()
            raise self._faults[method].popleft() or await asyncio.Future()
        if "chat_id" in params:
            self._check_reachable(params["chat_id"])
        return await handler(params)

    def _check_reachable(self, chat_id):
        match self.chats.get(chat_id):
            case None:
                raise Refusal(400, "Bad Request: chat not found")
            case User(dms_open=False):
                raise Refusal(403, "Forbidden: bot can't initiate conversation with a user")
            case Group(has_bot=False):
                raise Refusal(403, "Forbidden: bot was kicked from the group chat")
            case Group(chat={"id": current}) if current != chat_id:
                raise Refusal(400, "Bad Request: group chat was upgraded to a supergroup", migrate_to_chat_id=current)

    async def _on_getMe(self, params):
        return BOT | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy_mode}

    async def _on_getWebhookInfo(self, params):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": len(self.unconfirmed)}

    async def _on_getFile(self, params):
        if (content := self.uploads.get(id_ := params["file_id"])) is None:
            raise Refusal(400, "Bad Request: invalid file_id")
        if len(content) > 20 * 2**20:
            raise Refusal(400, "Bad Request: file is too big")
        path = f"documents/{id_}"
        if self.local_folder:
            path = self.local_folder / self.token / path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return {"file_id": id_, "file_unique_id": id_, "file_size": len(content), "file_path": str(path)}

    async def _serve_upload(self, request):
        return web.Response(body=self.uploads[request.match_info["id"]])

    async def _on_getUpdates(self, params):
        while self.unconfirmed and self.unconfirmed[0]["update_id"] < params.get("offset", 0):
            self.unconfirmed.popleft()
        self._poll = poll = object()
        self._polls += 1
        self._notify()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(params.get("timeout", 0)):
                    while self._poll is poll and not self.unconfirmed:
                        await self._changed.wait()
            if self._poll is not poll:
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
            return list(islice(self.unconfirmed, params.get("limit", 100)))
        finally:
            if self._poll is poll:
                self._poll = None

    async def _on_getMyCommands(self, params):
        return self.menus.get(_scope(params), [])

    async def _on_setMyCommands(self, params):
        self.menus[_scope(params)] = params["commands"]
        return True

    async def _on_getChat(self, params):
        return self.chats[params["chat_id"]].chat

    async def _on_getChatMember(self, params):
        if (user := self.chats.get(params["user_id"])) is None:
            raise Refusal(400, "Bad Request: member not found")
        return self.chats[params["chat_id"]].standing_of(user)

    async def _on_answerCallbackQuery(self, params):
        return True

    async def _on_sendChatAction(self, params):
        return True

    async def _on_sendMessageDraft(self, params):
        self.shown.append(Shown(params["text"], *_audience(params)))
        return True

    async def _on_sendMessage(self, params):
        self.shown.append(Shown(params["text"], *_audience(params)))
        return self._post(params, file=None)

    async def _on_sendDocument(self, params):
        document = {"file_id": "f", "file_unique_id": "f", "file_name": params["document"][0]}
        return self._post(params, file=params["document"], document=document)

    async def _on_editMessageText(self, params):
        seen = self._find(params, "edit")
        if _content(seen.raw) == _content(params):
            raise Refusal(400, "Bad Request: message is not modified")
        seen.raw = {name: value for name, value in seen.raw.items() if name not in _content(seen.raw)}
        seen.raw |= _content(params)
        seen.text = params["text"]
        self.shown.append(Shown(seen.text, seen.room, seen.only_for))
        return seen.raw

    async def _on_deleteMessage(self, params):
        self.delete(self._find(params, "delete"))
        return True

    def _post(self, params, file, **fields):
        if thread := params.get("message_thread_id"):
            fields |= {"is_topic_message": True, "message_thread_id": thread}
        raw = self.message(self.chats[params["chat_id"]].chat, BOT, **_content(params), **fields)
        seen = Seen(params.get("text", ""), *_audience(params), file, raw)
        pinged = [entity["user"]["id"] for entity in params.get("entities", ()) if entity["type"] == "text_mention"]
        pinged.append(self.authors.get(params.get("reply_parameters", {}).get("message_id")))
        seen.notified = [f"telegram:{user}" for user in pinged if user]
        self._by_id[params["chat_id"], raw["message_id"]] = seen
        self.messages.append(seen)
        self._unreturned.append(seen)
        return raw

    def _find(self, params, verb):
        if seen := self._by_id.get((params["chat_id"], params["message_id"])):
            return seen
        raise Refusal(400, f"Bad Request: message to {verb} not found")


def _decoded(name, value):
    if isinstance(value, web.FileField):
        with value.file:
            return value.filename, value.file.read()
    return value if name in STRING_PARAMETERS else json.loads(value)


def _scope(params):
    scope = params.get("scope", {}).get("type", "default")
    return f"{scope}/{params['language_code']}" if params.get("language_code") else scope


def _content(message):
    return {name: message[name] for name in ("text", "entities", "reply_markup") if message.get(name)}


def _audience(params):
    """The room, and the one account that can read it."""
    chat, thread = f"telegram:{params['chat_id']}", params.get("message_thread_id")
    if params["chat_id"] > 0:
        return None, chat
    return f"{chat}/{thread}" if thread else chat, None
