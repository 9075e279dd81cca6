"""Options that several subcommands take."""

from typing import Annotated

import typer

ENV_FILE = "--env-file"
DEFAULT_USER = "me"
USER_HELP = "A terminal user's name, or an account such as telegram:7."

User = Annotated[str, typer.Option(help=USER_HELP)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
