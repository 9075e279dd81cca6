"""`remembot jobs`, `erase` and `prune`."""

from collections import Counter

import typer

from remembot.app.app import App
from remembot.app.serve import serve
from remembot.channels import Origin
from remembot.cli.counts import count
from remembot.cli.open_bot import with_app
from remembot.cli.startup import account_of, plain_errors, say
from remembot.texts.language import listing
from remembot.texts.wording import amount
from remembot_memory.records.errors import Interrupted, NotFound, StorageError
from remembot_memory.records.types import PersonId


def run_jobs() -> None:

    async def work(bot: App) -> None:
        await bot.update_documents()
        tally = await bot.maintenance.run_due()
        say(f"Ran {count(tally.done.total(), 'job')}: {listing([f'{n} {kind}' for kind, n in tally.done.items()])}.")
        if tally.failed:
            say(f"{count(tally.failed.total(), 'job')} could not finish, and will be tried again.")
        if waiting := await bot.reminder_sender.waiting():
            say(f"Left {count(waiting, 'due reminder')} for `remembot` or `remembot chat` to deliver.")
        if made := await bot.backup_scheduler.back_up():
            say(f"Backed up to {made}.")

    with_app(work)


def erase(user: str, *, yes: bool) -> None:
    shown: list[str] = []
    with plain_errors():
        account = account_of(user)

    async def preview(bot: App) -> None:
        view = bot.services.view(Origin(account=account))
        shown.extend(await view.profile.accounts())
        if not shown:
            raise NotFound(f"Nothing is stored for {account}. Accounts look like telegram:7 or discord:200.")
        held = [amount(number, type_) for type_, number in (await view.forgetting.counts()).items() if number]
        say(f"This erases everything about {listing(shown)}: {listing(held) or 'their settings'}.")

    async def work(bot: App) -> None:
        try:
            erased = await bot.maintenance.erase(account, None if yes else shown)
        except Interrupted as error:
            raise StorageError(f"Take it that nothing was erased, and run this again. {error}") from error
        except StorageError as error:
            raise StorageError(f"Nothing was erased. {error}") from error
        say(f"Erased {listing(erased)}.")
        if holding := await bot.backup_scheduler.not_clean():
            say(f"Still holding erased words, until the bot or `remembot jobs run` takes them out: {listing(holding)}.")

    if not yes:
        with_app(preview)
        typer.confirm("Erase it for good?", abort=True)
    with_app(work)


def keep_running_jobs() -> None:

    async def working(bot: App) -> None:
        say("Working on background jobs. Ctrl-C stops.")
        await serve(bot, [])

    with_app(working)


def prune(*, yes: bool) -> None:
    held: Counter[PersonId] = Counter()

    async def look(bot: App) -> None:
        held.update(await bot.maintenance.held_back())

    with_app(look)
    if not held:
        say("No message is kept for longer than the settings say.")
        return
    lost = f"{count(held.total(), 'message')} of {count(len(held), 'person')}"
    if not yes:
        typer.confirm(f"The retention in the settings deletes {lost}, for good. Go ahead?", abort=True)
    with_app(lambda bot: bot.maintenance.stop_holding_back(held))
    say(f"Deleted {lost}.")
