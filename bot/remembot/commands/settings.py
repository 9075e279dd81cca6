"""`/settings`: a person's time zone, retention and notices."""

import re

from remembot.channels import Option, Reply
from remembot.commands.call import Call, command
from remembot.consent import memory_state, retention
from remembot.wording import escape, listing, moment
from remembot_memory.errors import Refused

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
        f"**Retention:** messages are kept for {retention(call.services, call.viewer)}",
        f"**Notices** of what I learn: {'on' if person.notices else 'off'}",
    ]
    if call.viewer.alone:
        lines.append(f"**Accounts:** {listing([f'`{account}`' for account in await profile.accounts()])}")
    return Reply("\n".join([*lines, SETTING_USAGE]))
