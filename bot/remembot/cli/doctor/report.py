"""Print findings on the console."""

from collections.abc import Iterable, Sequence

import typer

from remembot.channels.findings import Finding, Grade
from remembot.monitoring.logs import masked

_COLOURS = {Grade.FINE: "green", Grade.NOTE: "yellow", Grade.FAILED: "red"}


def show(findings: Iterable[Finding], secrets: Sequence[str]) -> None:
    for finding in findings:
        text = masked(finding.text, secrets).replace("\n", "\n        ")
        typer.echo(f"  {typer.style(f'{finding.grade:4}', fg=_COLOURS[finding.grade])}  {text}")
