"""The `remembot` command."""

import typer

from remembot.cli import demo, keys, preparing, safekeeping, talking, transfer, upkeep, working
from remembot.evaluation.command import evaluate

# Typer's tracebacks can show local variables, and with them tokens and people's words.
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.callback(invoke_without_command=True)(talking.run)
app.command()(preparing.init)
app.command()(preparing.doctor)
app.command()(talking.chat)
app.command()(demo.demo)
transfer.add_to(app)
app.command()(upkeep.erase)
safekeeping.add_to(app)
app.command()(keys.encrypt)
app.command("eval")(evaluate)

jobs = typer.Typer(help="Background work.", no_args_is_help=True)
jobs.command("run")(upkeep.run_jobs)
jobs.command("work")(working.work)
app.add_typer(jobs, name="jobs")


def main() -> None:
    app()
