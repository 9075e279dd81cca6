"""Ways into the dashboard and the HTTP API."""

from urllib.parse import urlsplit

from remembot.channels import Option, Reply
from remembot.commands.call import Call, as_id, command
from remembot.state.access import AccessLevel
from remembot.state.web_keys import LIFE, MOST_OF_A_KIND, KeyKind
from remembot.texts.wording import count, day
from remembot_memory.records.errors import Refused

LINK_MINUTES = LIFE[KeyKind.LINK].seconds // 60
THIS_COMPUTER = ("127.0.0.1", "localhost", "::1")
ONLY_ON_THIS_COMPUTER = (
    "It opens only on the computer that I run on. For a phone, my operator can set `REMEMBOT_WEB_URL`."
)


@command(
    "dashboard",
    "Get a private link to see your memory in a browser",
    Option("what", "Write off to sign every browser out", choices=("off",)),
    for_anyone_known=True,
)
async def dashboard(call: Call) -> Reply:
    if call.text.lower() == "off":
        for kind in (KeyKind.LINK, KeyKind.SESSION):
            await call.services.web_keys.revoke(call.viewer.id, kind)
        return Reply("Every browser is signed out, and your unused links no longer work.")
    if call.text:
        raise Refused("Send /dashboard for a link, or /dashboard off to sign every browser out.")
    _only_alone(call)
    link = await dashboard_link(call)
    lines = [f"Your memory: {link}", f"The link works once, within {LINK_MINUTES} minutes. Give it to nobody else."]
    if urlsplit(link).hostname in THIS_COMPUTER and not _is_local(call):
        lines.append(ONLY_ON_THIS_COMPUTER)
    return Reply("\n".join(lines))


async def dashboard_link(call: Call) -> str:
    address = await call.services.website.address()
    _, secret = await _issue(call, KeyKind.LINK)
    # A browser sends what follows the # to no server, so neither a preview, a proxy's log nor a Referer sees it.
    return f"{address}/memory#key={secret}"


@command(
    "token",
    "Get, list or revoke your tokens for the HTTP API",
    Option("what", "Leave it empty for a new token, or write: list, revoke 3, revoke all"),
    for_anyone_known=True,
)
async def token(call: Call) -> Reply:
    _only_alone(call)
    match call.split():
        case ("" | "new", ""):
            return await _new_token(call)
        case ("list", ""):
            return await _tokens(call)
        case ("revoke", which) if which.lower() == "all" or as_id(which) is not None:
            if not (revoked := await call.services.web_keys.revoke(call.viewer.id, KeyKind.TOKEN, as_id(which))):
                raise Refused("You have no such token. /token list shows yours.")
            return Reply(f"Revoked {count(revoked, 'token')}.")
    raise Refused("Send /token for a new one, /token list, /token revoke with a token's number, or /token revoke all.")


async def _new_token(call: Call) -> Reply:
    if len(await call.services.web_keys.listed(call.viewer.id, KeyKind.TOKEN)) >= MOST_OF_A_KIND:
        raise Refused(f"You have {MOST_OF_A_KIND} tokens, which is the most. See /token list, and revoke one first.")
    address = await call.services.website.address()
    number, secret = await _issue(call, KeyKind.TOKEN)
    return Reply(
        f"Your API token, which I can't show again:\n`{secret}`\n"
        f"Whoever has it can read and change your memory, until you send `/token revoke {number}`.\n"
        f"How to use it: {address}/api/docs"
    )


async def _tokens(call: Call) -> Reply:
    keys = await call.services.web_keys.listed(call.viewer.id, KeyKind.TOKEN)
    lines = [f"Token {key.id}: made {day(key.created_at, call.viewer)} from `{key.account}`" for key in keys]
    return Reply("\n".join([*lines, "`/token revoke NUMBER` ends one."]) if keys else "You have no tokens.")


async def _issue(call: Call, kind: KeyKind) -> tuple[int, str]:
    access = call.services.access
    # The terminal needs no admission, but the web does, and whoever is at the terminal could grant it anyway.
    if _is_local(call) and await access.standing(call.origin) in (AccessLevel.STRANGER, AccessLevel.TOLD):
        await access.grant(call.origin.account, AccessLevel.ALLOWED)
    return await call.services.web_keys.issue(kind, call.viewer.id, call.origin.account)


def _is_local(call: Call) -> bool:
    return call.services.outbox.channel(call.origin).local


def _only_alone(call: Call) -> None:
    if not call.viewer.alone:
        raise Refused("That is a key to your whole memory, so ask me for it in a private chat.")
