"""`/dashboard` and `/token`: keys to the dashboard and the HTTP API and MCP."""

from urllib.parse import urlsplit

from remembot.actions.web_keys import issue_dashboard_key, issue_token, list_tokens, revoke_tokens, sign_out_browsers
from remembot.channels import Option, Reply
from remembot.commands.call import Call, as_id, command
from remembot.state.web_keys import LIFE, KeyKind
from remembot.texts.language import _, ngettext
from remembot.texts.wording import day, escape
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

LINK_MINUTES = LIFE[KeyKind.LINK].seconds // 60
READ_ONLY = ("read-only", "readonly")
THIS_COMPUTER = ("127.0.0.1", "localhost", "::1")
ONLY_ON_THIS_COMPUTER = Phrase(
    "It opens only on the computer that I run on. For a phone, my operator can set `REMEMBOT_WEB_URL`."
)


@command(
    "dashboard",
    Phrase("Get a private link to see your memory in a browser"),
    Option("what", Phrase("Write off to sign every browser out"), choices=("off",)),
    actions=[issue_dashboard_key, sign_out_browsers],
)
async def dashboard(call: Call) -> Reply:
    if call.text.lower() == "off":
        await sign_out_browsers(call)
        return Reply(_("Every browser is signed out, and your unused links no longer work."))
    if call.text:
        raise Refused(Phrase("Send /dashboard for a link, or /dashboard off to sign every browser out."))
    link = await dashboard_link(call)
    lines = [
        _("Your memory: {link}", link=link),
        ngettext(
            "The link works once, within {count} minute. Give it to nobody else.",
            "The link works once, within {count} minutes. Give it to nobody else.",
            LINK_MINUTES,
        ),
    ]
    if urlsplit(link).hostname in THIS_COMPUTER and not call.services.outbox.channel(call.origin).local:
        lines.append(_(ONLY_ON_THIS_COMPUTER))
    return Reply("\n".join(lines))


async def dashboard_link(call: Call) -> str:
    key = await issue_dashboard_key(call)
    # A browser sends what follows the # to no server, so neither a preview, a proxy's log nor a Referer sees it.
    return f"{key.address}/memory#key={key.secret}"


@command(
    "token",
    Phrase("Get, list or revoke your tokens for the HTTP API and MCP"),
    Option("what", Phrase("Empty for a new token, or: project NAME, read-only, list, revoke 3, revoke all")),
    actions=[issue_token, list_tokens, revoke_tokens],
)
async def token(call: Call) -> Reply:
    words = call.text.split()
    words = words[1:] if words and words[0].lower() == "new" else words
    # At either end, so that it is never taken for part of a project's name.
    limits = [at for at in {0, len(words) - 1} if words and words[at].lower() in READ_ONLY]
    verb, *rest = [word for at, word in enumerate(words) if at not in limits] or [""]
    match verb.lower(), rest:
        case ("", []) | ("project", [_, *_]):
            return await _new_token(call, " ".join(rest), read_only=bool(limits))
        case ("list", []) if not limits:
            return await _tokens(call)
        case ("revoke", [which]) if not limits and (which.lower() == "all" or as_id(which) is not None):
            revoked = await revoke_tokens(call, as_id(which))
            return Reply(ngettext("Revoked {count:,} token.", "Revoked {count:,} tokens.", revoked))
    raise Refused(
        Phrase(
            "Send /token for a new one. /token project NAME and /token read-only limit it, and can be combined. There "
            "are also /token list, /token revoke with a token's number, and /token revoke all."
        )
    )


async def _new_token(call: Call, project: str, *, read_only: bool) -> Reply:
    key = await issue_token(call, project, read_only=read_only)
    name, revoking = escape(project), f"/token revoke {key.id}"
    if project and read_only:
        reach = _(
            "Whoever has it can read the project **{name}**, and read what you have shared, until you send "
            "`{command}`.",
            name=name,
            command=revoking,
        )
    elif project:
        reach = _(
            "Whoever has it can read and change the project **{name}**, and read what you have shared, until you send "
            "`{command}`.",
            name=name,
            command=revoking,
        )
    elif read_only:
        reach = _("Whoever has it can read your memory, until you send `{command}`.", command=revoking)
    else:
        reach = _("Whoever has it can read and change your memory, until you send `{command}`.", command=revoking)
    return Reply(
        _(
            "Your API token, which I can't show again:\n`{secret}`\n{reach}\nHow to use it: {address}/api/docs\nFor "
            "an agent, MCP is at {address}/mcp",
            secret=key.secret,
            reach=reach,
            address=key.address,
        )
    )


async def _tokens(call: Call) -> Reply:
    lines = [
        _(
            "Token {id}: made {date} from `{account}`",
            id=key.id,
            date=day(key.created_at, call.viewer),
            account=key.account,
        )
        + (", " + _("read-only") if key.read_only else "")
        + (", " + _("only for the project **{project}**", project=escape(project)) if project else "")
        for key, project in await list_tokens(call)
    ]
    return Reply("\n".join([*lines, _("`/token revoke NUMBER` ends one.")]) if lines else _("You have no tokens."))
