"""Turning memory on and off, going off the record, and starting a new conversation."""

from remembot.channels import Option, Reply
from remembot.commands.call import Call, action, command
from remembot.consent import STATES, agree, with_offer
from remembot_memory.errors import Refused
from remembot_memory.people.person import Consent


@command(
    "memory", "Turn remembering on or off", Option("state", "on or off", choices=("on", "off")), for_anyone_known=True
)
async def memory(call: Call) -> Reply:
    if not call.text and call.viewer.person.consent is not Consent.ON:
        return await with_offer(call.services, call.origin, call.viewer, Reply(""))
    if not call.text:
        return Reply("Your memory is on. /memory off turns it off.")
    if call.text.lower() not in STATES:
        raise Refused("Send /memory on or /memory off. To see what I remember, send /memories.")
    return await consent(call, call.text.lower())


@action("consent")
async def consent(call: Call, answer: str) -> Reply:
    if answer == Consent.ON:
        kept = await agree(call.services, call.origin, call.viewer)
        also = ", starting with what you just said" if kept else ""
        return Reply(f"Memory is on: I'll remember you{also}. /memories shows what I know, and /memory off stops it.")
    await call.view.profile.set_consent(Consent(answer))
    if answer == Consent.JUST_CHAT:
        call.services.scratch.let_go(call.viewer.id)
        return Reply(
            "Just chat it is: nothing outlives a conversation unless you /remember it. /memory on changes that."
        )
    call.services.scratch.drop(lambda jotting: jotting.turn.owner == call.viewer.id)
    return Reply("Memory is off: I won't recall or learn anything. Nothing was deleted, and /memory on brings it back.")


@command("offrecord", "Start a conversation that I don't store")
async def offrecord(call: Call) -> Reply:
    await call.view.profile.go_off_record()
    call.services.scratch.end(call.viewer)
    recalling = "" if call.viewer.person.consent is Consent.OFF else "I can still recall, but "
    return Reply(
        f"We're off the record here: {recalling}I store and learn nothing. "
        "That ends with /new, or after 30 minutes of silence."
    )


@command("new", "Start a fresh conversation")
async def new(call: Call) -> Reply:
    await call.view.log.end()
    call.services.scratch.end(call.viewer)
    was_off = call.viewer.off_record_until and call.viewer.off_record_until > call.services.clock()
    back = ", back on the record" if was_off and call.viewer.person.consent is Consent.ON else ""
    return Reply(f"New conversation{back}. What I remember stays.")
