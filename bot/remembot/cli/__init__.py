"""The `remembot` command."""

from typing import Any

import typer
from typer.core import TyperGroup

from remembot.channels.console import ignore_closed_pipes
from remembot.cli import backups, chat, demo, init_and_doctor, keys, maintenance, transfer
from remembot.cli.evaluation.command import evaluate


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--env-file` belongs to `remembot` itself, and may also be typed after a command."""
        for at, word in enumerate(args[: args.index("--")] if "--" in args else args):
            if word.partition("=")[0] == chat.ENV_FILE:
                end = at + (1 if "=" in word else 2)
                args = args[at:end] + args[:at] + args[end:] if end <= len(args) else [word]
                break
        return super().parse_args(ctx, args)


# Typer's tracebacks can show local variables, and with them tokens and people's words.
app = typer.Typer(cls=_Commands, add_completion=False, pretty_exceptions_enable=False)
app.callback(invoke_without_command=True)(chat.run)
app.command()(init_and_doctor.init)
app.command()(init_and_doctor.doctor)
app.command()(chat.chat)
app.command()(demo.demo)
transfer.add_to(app)
app.command()(maintenance.erase)
app.command()(maintenance.prune)
backups.add_to(app)
app.command()(keys.encrypt)
app.command()(keys.rekey)
app.command("eval")(evaluate)

jobs = typer.Typer(help="Background work.", no_args_is_help=True)
jobs.command("run")(maintenance.run_jobs)
jobs.command("work")(maintenance.work)
app.add_typer(jobs, name="jobs")


def main() -> None:
    ignore_closed_pipes()
    app()
