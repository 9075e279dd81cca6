"""`/settings`: a person's time zone, retention and notices."""

import re
from dataclasses import replace

from remembot.channels import Option, Reply
from remembot.commands.call import Call, action, command
from remembot.consent import memory_state, retention
from remembot.state.buttons import Choice
from remembot.wording import count, escape, listing, moment
from remembot_memory.errors import Outdated, Refused

SETTING_USAGE = "Change one with `/settings timezone Berlin`, `/settings retention 7` or `/settings notices off`."


@command(
    "settings",
    "Your time zone, how long messages are kept, and notices",
    Option("change", "timezone Berlin, retention 7, or notices off"),
    for_anyone_known=True,
)
async def settings(call: Call) -> Reply:
    name, value = call.split() if not call.text.lower().startswith("time zone") else ("timezone", call.text[9:].strip())
    profile = call.view.profile
    if name in ("timezone", "zone", "tz") and value:
        await profile.set_zone(value)
    elif name == "retention" and (days := re.fullmatch(r"([0-9]{1,6}) ?(?:d|days?)?", value)):
        await call.services.buttons.drop_question(call.viewer.id)
        if (deleting := await profile.preview_retention(int(days[1]))) is not None:
            return await _ask_about_retention(call, int(days[1]), deleting)
        await profile.set_retention(int(days[1]))
    elif name == "notices" and value.lower() in ("on", "off"):
        await profile.set_notices(value.lower() == "on")
    elif name:
        raise Refused(f"I couldn't read that. {SETTING_USAGE.replace('`', '')}")
    call = await Call.make(call.services, call.origin)
    person = call.viewer.person
    lines = [
        f"**Memory:** {memory_state(call.viewer)}",
        f"**Time zone:** {escape(person.zone or 'UTC')}, where it is {moment(call.services.clock(), call.viewer)}",
        f"**Retention:** messages are kept for {retention(call.services, call.viewer)}{await _kept_longer(call)}",
        f"**Notices** of what I learn: {'on' if person.notices else 'off'}",
    ]
    if call.viewer.alone:
        lines.append(f"**Accounts:** {listing([f'`{account}`' for account in await profile.accounts()])}")
    return Reply("\n".join([*lines, SETTING_USAGE]))


async def _kept_longer(call: Call) -> str:
    """The operator has lowered the retention, and not confirmed it for what was said before."""
    days = call.services.settings.policy.retention(call.viewer.person.retention_days)
    older = await call.view.profile.preview_retention(days) if call.viewer.alone else None
    return f", except {older:,} from when it was longer; `/settings retention {days}` deletes those" if older else ""


@action("retention")
async def retention_confirmed(call: Call, days: int, deleting: int) -> Reply:
    try:
        await call.view.profile.set_retention(days, deleting=deleting)
    except Outdated:
        return asked_again(await _ask_about_retention(call, days, await call.view.profile.preview_retention(days) or 0))
    going = f" I am deleting {count(deleting, 'older message')}." if deleting else ""
    return Reply(f"Messages are now kept for {count(days, 'day')}.{going}", replaces=True)


async def _ask_about_retention(call: Call, days: int, deleting: int) -> Reply:
    period = count(days, "day")
    lost = f"**This deletes {count(deleting, 'message')}** now" if deleting else "This deletes no message now"
    return Reply(
        f"{lost}. From then on a conversation's messages go {period} after it ends, in every place and project. "
        "Facts, summaries and imports stay. There is no undo; /export gives you a copy first. "
        "Send /confirm to go ahead.",
        await call.ask(Choice(f"Keep for {period}", "retention", {"days": days, "deleting": deleting}, danger=True)),
    )


def asked_again(preview: Reply) -> Reply:
    return replace(preview, text=f"Things have changed since I asked, so I did nothing.\n{preview.text}", replaces=True)
