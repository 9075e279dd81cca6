"""Every command, button and common error, in a language that has no Latin letter. Any that shows bypassed `_`."""

import re
from gettext import NullTranslations
from string import ascii_letters

import pytest

from remembot.channels import Attachment, Press, Quote, Room
from remembot.commands import COMMANDS
from remembot.commands.call import BUTTONS
from remembot.commands.notices import ask_which_holds
from remembot.commands.rooms import CHOICES
from remembot.state.access import AccessLevel
from remembot.state.buttons import Choice
from remembot.texts import language
from remembot_memory.records.ledger import Reason
from remembot_memory.records.types import Kind
from tests import catalogues
from tests.audience.commands import READS
from tests.standins.model import Refusal, calls

ROOM = Room("discord:10", "Κουζίνα", server="discord:1", public=True)
WIDE = {ord(letter): ord(letter) + 0xFEE0 for letter in ascii_letters}
NARROW = {wide: narrow for narrow, wide in WIDE.items()}
TYPED_OR_A_NAME = re.compile(
    r"`[^`]*`|https?://\S+|/[a-z]+(?: \d+| WHO daily:50k monthly:1m)?"
    r"|(?:discord|telegram):\w+|\w+\.md|[\w-]*stand-in|Europe/Berlin"
)
TYPED_WORDS = {*Kind, *Reason, *CHOICES, *language.LANGUAGES, "quick", "deep", "on", "off", "timezone", "conversation"}
TYPED_WORDS |= {"fact", "skill", "when", "person", "daily", "tokens"}
IN_NAMES_OF_LANGUAGES = re.findall("[A-Za-z]{2,}", " ".join(map(language.language_name, language.LANGUAGES)))
TYPED_WORDS |= {*IN_NAMES_OF_LANGUAGES}
STORED_IN_ENGLISH = re.compile(r"removed: GitHub token|## Steps")
NAMES = {"Remembot", "Telegram", "Discord", "GitHub", "UTC", "CET", "CEST", "USD"}

# Each step is a message, or the action of a button that has been offered.
PRIVATE = """
    /start | @consent | @interview | Άννα | Αθήνα | UTC+1 | δασκάλα | @interview_answer | /help all | /help recall
    /remember Η γάτα μου λέγεται Ψιψίνα | @unlearn | /remember Πίνω τσάι until:2030-01-15 | /remember Μένω στην Αθήνα
    /edit {id} Μένω στην Πάτρα | /memories {id} | /pin {id} | /share {id} | /unshare {id} | /history {id}
    /recall Πάτρα | @numbers | Τι πίνω; | /why numbers | /retry | /forget τσάι | ναι ίσως | /forget τσάι | @cancel
    /forget τσάι | @forget | @unforget | /undo | /forget τσάι erase:now | /confirm | /ledger | /instructions Σύντομα
    /instructions Αργά | /project Κήπος | /remember Φύτεψα ντομάτες | /project | /project rename Κήπος to Αυλή
    /project archive Αυλή | /project delete Αυλή | @delete_project | /skills edit ψωμί Ζύμη
    /skills edit ψωμί Ζύμη ¦ Ψήνω | /skills | /skills ψωμί | /remind | /remind ποτίζω | @reminder_answer
    /remind tomorrow at 9 ποτίζω | @reminder_instead | @reminder_cancel | /remind every monday at 9am γάλα
    /remind every 2 hours νερό | /remind every month on the 3rd at 9am νοίκι | /remind
    /remind yesterday at 9am αργά | /cancel | /remind in 1 minute ένα | /remind in 1 minute δύο
    /remind in 1 minute τρία | /brief 08:00 | /brief | +due | @reminder_done | @reminder_snooze | @reminder_tomorrow
    @reminder_stop | /remind help | /settings retention 60 | /settings language χ | /settings χ
    /settings timezone χχχ | /privacy | @privacy | /privacy words | /privacy account | /privacy rooms
    /privacy limits | /privacy copies | /privacy who | /import | /token | /token list | /token revoke all | /token χ
    /dashboard | /dashboard off | /offrecord | /new | /ψ | /pin χ | /pin 9999 | /remember | /recall
    /recall χ when:χ | /memories χ | /ledger χ | /confirm | /unlink | /link χ | /docs | /cap discord:5 daily:50k
    /cap | /uncap discord:5 | /uncap discord:5 | /deny discord:5 | /access | @rule_remove | /allow discord:6
    /remember χ ghp_0123456789abcdefghijklmnopqrstuvwxyz | /memory off | /recall χ | /memory on
"""
IN_A_ROOM = """
    /note Διαλέξαμε μπλε | /pin {id} | /unpin {id} | /remember Τρώω ελιές | @save_for_room | /memories | @post
    /team on | /team | /catchup | /team off | /room persona Μάγειρας | /room mode χ | /docs | /docs add | /export
    /link | /status | /remind in 5 minutes φούρνος | /remind us in 5 minutes ψωμί | /remind | /access discord:2
    /usage | Τι διαλέξαμε;
"""
PAGES = {"memories_page": {"kind": ""}, "ledger_page": {"reason": ""}, "reminders": {}, "rules": {}}


class Pseudo(NullTranslations):
    """Writes the catalogue's messages in full-width letters, and leaves any other text as it is."""

    def __init__(self):
        super().__init__()
        self.known = {each.id for each in catalogues.read("ru")}

    def gettext(self, message):
        is_a_date_pattern = re.fullmatch(r"[yMdE -]+", message)
        return widened(message) if message in self.known and not is_a_date_pattern else message

    def ngettext(self, singular, plural, count):
        return widened(plural) if (singular, plural) in self.known else plural


def widened(template):
    return "".join(part if part[:1] == "{" else part.translate(WIDE) for part in re.split(r"(\{.*?\})", template))


@pytest.fixture
def used(monkeypatch):
    """Speak the pseudo-language in place of Russian. Gives the actions of the buttons that have been pressed."""
    pseudo, pressed = Pseudo(), set()
    monkeypatch.setattr(language, "_catalogue", lambda _code: pseudo)

    def noting(action, run):
        return lambda call, **arguments: pressed.add(action) or run(call, **arguments)

    for action, run in BUTTONS.items():
        monkeypatch.setitem(BUTTONS, action, noting(action, run))
    return pressed


class Tour:
    def __init__(self, chat, person, monkeypatch):
        self.chat, self.person, self.id, self.commands, self.buttons = chat, person, 1, set(), {}
        store = chat.app.services.buttons._store

        async def noting(owner, origin, choices, **details):
            made = await store(owner, origin, choices, **details)
            self.buttons |= {choice.action: each.data for choice, each in zip(choices[::-1], made[::-1], strict=True)}
            return made

        monkeypatch.setattr(chat.app.services.buttons, "_store", noting)

    async def take(self, steps, room=None, **details):
        for step in filter(None, map(str.strip, re.split(r"[|\n]", steps))):
            if step == "+due":
                self.chat.clock.advance(days=1)
                await self.chat.app.reminder_sender.deliver()
            elif step.startswith("@"):
                await self.chat.deliver(Press(origin=self.person.origin(room), data=self.buttons[step[1:]]))
            else:
                self.commands.add(step.split()[0][1:])
                text = step.format(id=self.id, topic="Πάτρα", other="Αθήνα", skill="ψωμί").replace("¦", "|")
                replies = await self.person.say(text, room, **details)
                if step.startswith(("/remember", "/note", "/edit")) and (number := re.search(r"`#(\d+)", replies.text)):
                    self.id = int(number[1])

    async def press(self, action, **arguments):
        """Press a button that it would take long to be offered."""
        origin = self.person.origin()
        viewer = await self.chat.app.services.view(origin).viewer()
        await self.chat.app.services.buttons.offer(viewer.id, origin, [Choice("", action, arguments)])
        await self.take(f"@{action}")


def english_in(chat):
    texts = [text for sent in chat.sent for text in (sent.text, *sent.buttons)]
    texts = [STORED_IN_ENGLISH.sub("", text) for text in texts]
    found = {
        text: set(re.findall("[A-Za-z]{2,}", TYPED_OR_A_NAME.sub("", text))) - TYPED_WORDS - NAMES for text in texts
    }
    return [f"{sorted(words)} in {text.translate(NARROW)!r}" for text, words in found.items() if words]


async def test_no_english_shows_in_any_command_button_or_common_error(notebook, used, monkeypatch):
    chat = notebook
    await chat.app.services.access.grant("discord:2", AccessLevel.OPERATOR)
    anna = chat.stranger("discord:2", "Άννα", admin=True, language="ru")
    tour = Tour(chat, anna, monkeypatch)
    await tour.take(PRIVATE)
    await tour.take(IN_A_ROOM, ROOM)
    await tour.take("\n".join(f"/{name} {form}" for name, forms in READS.items() for form in set(forms)))
    for action, arguments in PAGES.items():
        await tour.press(action, page=1, **arguments)

    await tour.take("/import | @import | @undo_import", attachments=(anna.file("a.md", "# Τ\n- Έχω σκύλο\n- ~~όχι~~"),))
    await tour.take("/import", attachments=(anna.file("a.json", "[1"),))
    guide = (anna.file("guide.md", "Ο φούρνος ανάβει αριστερά."),)
    await tour.take(
        "/note Οδηγός | @add_documents | /docs add | /docs | /docs remove guide.md", ROOM, attachments=guide
    )
    for kind in ("photo", "voice", "video", "sticker"):
        await tour.take("Δες", attachments=(Attachment(kind),))
    await tour.take("/deny", ROOM, quote=Quote("χ", "Βασίλης", account="discord:7"))

    ids = [await anna.remember("Οδηγώ μηχανή"), await anna.remember("Πηγαίνω με τα πόδια")]
    async with chat.app.services.languages.of_person(anna.origin()):
        await ask_which_holds(chat.app.services, anna.origin(), ids)
    await tour.take("@keep_both | @choose_fact | Ζυμώνω και ψήνω | /remind in 1 minute τέσσερα")
    await tour.press("save_skill")
    await tour.press("retention", days=1, deleting=99)
    await tour.press("reminder_show", id=int(re.search(r"`#(\d+)", (await anna.say("/remind")).text)[1]))

    code = re.search(r"`/\S+ (\S+)`", (await anna.say("/link")).text)[1]
    await chat.stranger("telegram:3", "Άννα", language="ru").say(f"/link {code}")
    await tour.take("@link | /unlink | @unlink | /erase | @erase | @erase")

    assert (set(COMMANDS) - tour.commands, set(BUTTONS) - used) == (set(), set()), "Add these to the tour."
    assert not (found := english_in(chat)), "\n".join(found)
    labels = {label.translate(NARROW) for sent in chat.sent for label in sent.buttons}
    assert [label for label in labels if not catalogues.could_be_a_label(label)] == []


async def test_no_english_shows_around_a_models_answer_or_at_the_door(chat, model, used):
    await chat.restart(allow="discord:2", messages_per_minute=12, longest_message=200)
    await chat.stranger("discord:9", "Ξένος", language="ru").say("Γεια", ROOM)
    anna = await chat.person("discord:2", "Άννα", language="ru")
    model.script(calls(("set_reminder", {"text": "νερό", "when": "in 2 hours"})), "Έγινε")
    await anna.say("Θύμισέ μου νερό σε δύο ώρες")
    await anna.say("/why")
    await anna.say("χ" * 300)
    model.script(*[Refusal(401, "χ")] * 3)
    await anna.say("Τι πίνω;")
    for _ in range(12):
        await anna.say("/stop")
    assert len(chat.sent) > 12 and english_in(chat) == []
