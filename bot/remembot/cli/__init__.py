"""The `remembot` command."""

from typing import Any

import typer
from typer.core import TyperGroup

from remembot.cli import demo, keys, preparing, pruning, safekeeping, talking, transfer, upkeep, working
from remembot.evaluation.command import evaluate
from remembot.output import ignore_closed_pipes


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--env-file` belongs to `remembot` itself, and may also be typed after a command."""
        for at, word in enumerate(args[: args.index("--")] if "--" in args else args):
            if word.partition("=")[0] == talking.ENV_FILE:
                end = at + (1 if "=" in word else 2)
                args = args[at:end] + args[:at] + args[end:] if end <= len(args) else [word]
                break
        return super().parse_args(ctx, args)


# Typer's tracebacks can show local variables, and with them tokens and people's words.
app = typer.Typer(cls=_Commands, add_completion=False, pretty_exceptions_enable=False)
app.callback(invoke_without_command=True)(talking.run)
app.command()(preparing.init)
app.command()(preparing.doctor)
app.command()(talking.chat)
app.command()(demo.demo)
transfer.add_to(app)
app.command()(upkeep.erase)
app.command()(pruning.prune)
safekeeping.add_to(app)
app.command()(keys.encrypt)
app.command()(keys.rekey)
app.command("eval")(evaluate)

jobs = typer.Typer(help="Background work.", no_args_is_help=True)
jobs.command("run")(upkeep.run_jobs)
jobs.command("work")(working.work)
app.add_typer(jobs, name="jobs")


def main() -> None:
    ignore_closed_pipes()
    app()
