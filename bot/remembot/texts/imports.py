"""The wording of what an import would do, and of what it did."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from remembot.texts.language import _, listing, ngettext, numeral
from remembot.texts.wording import EXCERPT, amounts, day, excerpt, quoted, saved_by
from remembot_memory.records.audience import Viewer
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Fact, Kind, Record, Role, Skill, Turn
from remembot_memory.view import Draft, ImportReport, ImportUndone, OldImport, Outcome

CLASHES_SHOWN = 5
PROJECTS_SHOWN = 20
SHORT_EXCERPT = 100
_SETTINGS: dict[str, Callable[[Any], str]] = {
    "zone": lambda zone: _("your time zone to {zone}", zone=excerpt(zone)),
    "mode": lambda mode: _("your mode to {mode}", mode=mode),
    "retention_days": lambda days: ngettext(
        "your new messages to be deleted after {count:,} day",
        "your new messages to be deleted after {count:,} days",
        days,
    ),
    "notices": lambda _off: _("notices to off"),
    "language": lambda language: _("your language to {language}", language=language),
}
# For each outcome: the heading before and after the import, and the line for one clash.
_CLASHES = {
    Outcome.REPLACES: (
        Phrase("It would replace {amounts}:"),
        Phrase("It replaced {amounts}, which /ledger lists:"),
        "{other} → {entry}",
    ),
    Outcome.UNDATED: (
        Phrase(
            "An entry with no date replaces nothing, so {amounts} would be kept only as history. If one is right, "
            "/remember it:"
        ),
        Phrase(
            "An entry with no date replaces nothing, so I kept {amounts} only as history. If one is right, /remember "
            "it:"
        ),
        Phrase("{entry} disagrees with {other}"),
    ),
    Outcome.OLDER: (
        Phrase("{amounts} would be kept only as history:"),
        Phrase("I kept {amounts} only as history:"),
        Phrase("{entry} is older than {other}"),
    ),
    Outcome.OVERRIDES: (
        Phrase("A project would have its own version of {amounts}:"),
        Phrase("A project now has its own version of {amounts}:"),
        Phrase("{entry} and {other}"),
    ),
    Outcome.BOTH_STAY: (
        Phrase("For {amounts}, I can't tell which side is right, so both would stay:"),
        Phrase("For {amounts}, I can't tell which side is right, so both stay. /forget the wrong one:"),
        Phrase("{entry} disagrees with {other}"),
    ),
}


_OLDER: dict[str, Callable[[int], str]] = {
    "fact": lambda n: ngettext("{count:,} older fact", "{count:,} older facts", n),
    "skill": lambda n: ngettext("{count:,} older skill", "{count:,} older skills", n),
    "instruction": lambda n: ngettext("{count:,} older set of instructions", "{count:,} older sets of instructions", n),
}


def describe_preview(found: ImportReport, viewer: Viewer, how_to_name_an_encoding: str) -> str:
    adding = _("**That {title} would add {contents}.**", title=_title(found), contents=_contents(found))
    lines = [_("That {title} has nothing new.", title=_title(found)) if adds_nothing(found) else adding]
    lines += [*examples(found, viewer, how_to_name_an_encoding), *_clashes(found, done=False), *_remarks(found)]
    if found.settings and not adds_nothing(found):
        lines.append(_("It would set {settings}. /settings changes that.", settings=_settings(found)))
    return "\n".join(lines)


def examples(report: ImportReport, viewer: Viewer, how_to_name_an_encoding: str) -> list[str]:
    """List some entries as they would be stored, and name the encoding if it was guessed."""
    lines = [f"• {_example(draft, viewer)}" for draft in report.examples]
    if report.guessed_encodings:
        lines.append(
            _(
                "The file does not name its encoding, so I guessed {guessed_encodings}. If letters look wrong, "
                "{how_to_name_an_encoding} (such as cp1252, cp1250 or mac-roman), or save it as UTF-8.",
                guessed_encodings=listing(list(report.guessed_encodings)),
                how_to_name_an_encoding=how_to_name_an_encoding,
            )
        )
    return lines


def describe_import(done: ImportReport) -> str:
    added = _("Imported {contents} from that {title}.", contents=_contents(done), title=_title(done))
    lines = [_("That {title} has nothing new.", title=_title(done)) if adds_nothing(done) else added]
    lines += [*_clashes(done, done=True), *_remarks(done)]
    if done.settings:
        lines.append(_("It set {settings}. /settings changes that.", settings=_settings(done)))
    if done.to_learn_from:
        lines.append(_("I will learn facts from the messages in the background, without a notice for each."))
    if done.part < done.parts:
        lines.append(_("Import part {part} next.", part=done.part + 1))
    return "\n".join(lines)


def describe_old(old: OldImport, viewer: Viewer) -> str:
    holds = amounts(old.holds) or _("what is left of it")
    return _(
        "Your last import was on {date}. Undoing it erases {holds}. Only its file can restore that.",
        date=day(old.at, viewer),
        holds=holds,
    )


def describe_removal(removal: ImportUndone) -> str:
    lines = [
        _("The import is undone: I removed {amounts}.", amounts=amounts(removal.removed) or _("what was left of it"))
    ]
    if removal.restored:
        lines.append(_("Restored {restored:,} that it had replaced.", restored=removal.restored))
    if removal.kept:
        lines.append(
            ngettext(
                "I kept {count:,} fact that I have heard from you again since.",
                "I kept {count:,} facts that I have heard from you again since.",
                removal.kept,
            )
        )
    return "\n".join([*lines, _("The same file can be imported again.")])


def adds_nothing(report: ImportReport) -> bool:
    return not report.new.total() and report.parts == 1


def _example(draft: Draft, viewer: Viewer) -> str:
    record = draft.record
    details = {
        _("you") if isinstance(record, Turn) and record.role is Role.PERSON else _("the assistant"): isinstance(
            record, Turn
        ),
        day(record.at, viewer): not draft.undated,
        _("project {project}", project=excerpt(draft.project or "")): draft.project,
    }
    if isinstance(record, Fact):
        details |= {_(record.kind): record.kind is not Kind.NOTE, _("pinned"): record.pinned}
        details |= {_("until {date}", date=day(record.expires_at, viewer)): True} if record.expires_at else {}
    shown = ", ".join(detail for detail, applies in details.items() if applies)
    return _quoted(record, EXCERPT) + (f" ({shown})" if shown else "")


def _quoted(record: Record, longest: int = SHORT_EXCERPT) -> str:
    text = quoted(record.text, longest)
    text = _("the skill {name}: {text}", name=excerpt(record.name), text=text) if isinstance(record, Skill) else text
    return text + (f" ({author})" if (author := saved_by(record)) else "")


def _clashes(report: ImportReport, *, done: bool) -> list[str]:
    lines = []
    for outcome, (before, after, line) in _CLASHES.items():
        if clashes := list(report.clashes.get(outcome, {}).values()):
            types = Counter(clash.entry.type for clash in clashes)
            if outcome is Outcome.REPLACES:
                how_many = listing([_OLDER[type_](number) for type_, number in types.items()])
            else:
                how_many = amounts(types)
            lines.append(_(after if done else before, amounts=how_many))
            lines += [f"• {_(line, entry=_quoted(c.entry), other=_quoted(c.other))}" for c in clashes[:CLASHES_SHOWN]]
            lines += (
                ["• " + _("and {number:,} more", number=len(clashes) - CLASHES_SHOWN)]
                if clashes[CLASHES_SHOWN:]
                else []
            )
    return lines


def _settings(report: ImportReport) -> str:
    return listing([_SETTINGS[name](value) for name, value in report.settings.items()])


def _title(report: ImportReport) -> str:
    kind = _(report.kind)
    return (
        _("{kind} (part {part} of {parts})", kind=kind, part=report.part, parts=report.parts)
        if report.parts > 1
        else kind
    )


def _contents(report: ImportReport) -> str:
    return amounts({"conversation": report.conversations, **report.new}) or _("the links between your memories")


def _projects(report: ImportReport) -> str:
    places = [
        _("{number:,} in the project {name}", number=number, name=excerpt(name))
        if name
        else _("{number:,} in no project", number=number)
        for name, number in report.sessions.most_common(PROJECTS_SHOWN)
    ]
    others = len(report.sessions) - len(places)
    return listing(
        places
        + (
            [ngettext("the rest in {count:,} other project", "the rest in {count:,} other projects", others)]
            if others
            else []
        )
    )


def _remarks(report: ImportReport) -> list[str]:
    remarks = {
        _("Conversations: {projects}.", projects=_projects(report)): len(report.sessions),
        _("Already here: {known:,}.", known=report.known): report.known,
        _(
            "Left out because you had me forget it: {forgotten:,}. /remember can say a thing anew.",
            forgotten=report.forgotten,
        ): report.forgotten,
        ngettext(
            "{count:,} room note: for you alone now, because a file cannot speak to a room. /note there puts one up "
            "again.",
            "{count:,} room notes: for you alone now, because a file cannot speak to a room. /note there puts one up "
            "again.",
            report.notes,
        ): report.notes,
        ngettext(
            "{count:,} reminder from a room will come to you in private.",
            "{count:,} reminders from a room will come to you in private.",
            report.room_reminders,
        ): report.room_reminders,
    }
    lines = [remark for remark, applies in remarks.items() if applies]
    for why, left in report.skipped.items():
        shown = [quoted(example, SHORT_EXCERPT) for example in left.examples]
        more = [_("{number:,} more", number=left.count - len(shown))] if left.count > len(shown) else []
        what = listing(shown + more) if shown else numeral(left.count)
        lines.append(_("Skipped {why}: {what}.", why=why, what=what))
    return lines


def describe_terms(found: ImportReport, recipients: list[str]) -> list[str]:
    """Say how long imported messages are kept, and what learning from them costs."""
    terms = [_("I keep the messages until you forget them or undo the import.")] if found.new["turn"] else []
    if found.to_learn_from:
        terms.append(_("What I learn from them replaces a fact only if it was said later than that fact."))
    if not (found.tokens and recipients):
        return [*terms, _("It costs no model tokens.")]
    return [
        *terms,
        _(
            "Learning from them costs about {tokens:,} model tokens, within the daily budget, and sends your messages "
            "and parts of the replies to {recipients}.",
            tokens=round(found.tokens, -2),
            recipients=excerpt(listing(recipients)),
        ),
    ]
