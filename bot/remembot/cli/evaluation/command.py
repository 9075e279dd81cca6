"""`remembot eval`, and its report."""

import asyncio
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, median

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from remembot.cli.evaluation.datasets import Dataset, load
from remembot.cli.evaluation.trial import PROMPT, PROMPT_WITH_FACTS, Outcome, Trial
from remembot.prompt.packing import RECALLED_TEXT_TOKENS
from remembot_memory import RemembotError
from remembot_memory.admin import LocalEmbedder


@dataclass(frozen=True, slots=True)
class Figures:
    recall: float
    by_category: dict[str, float]
    silence: float | None
    """The share of the questions expecting nothing that got nothing."""
    tokens: int
    """The mean size of the top k, or of what the prompt was given."""
    median_ms: float


@dataclass(frozen=True, slots=True)
class Report:
    dataset: str
    embedder: str | None
    k: int
    questions: dict[str, int]
    """By category, without those that expect silence."""
    methods: dict[str, Figures]
    in_prompt: dict[str, Figures]
    """How much evidence reaches the prompt, by what else was stored."""
    note: str


def evaluate(file: Path, embedder: str, *, as_json: bool) -> None:

    async def measure() -> Report:
        dataset = load(file)
        local = None if embedder == "none" else LocalEmbedder(embedder)
        if local:
            await local.load()  # Otherwise a missing model would be measured as keyword search, without a word.
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            steps = sum(len(case.items) + len(case.probes) for case in dataset.cases)
            task = progress.add_task("Storing and asking", total=steps)
            outcomes = await Trial(dataset, local, lambda: progress.advance(task)).run()
        return summarise(dataset, local.name if local else None, outcomes)

    try:
        report = asyncio.run(measure())
    except RemembotError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(1) from error
    if as_json:
        typer.echo(json.dumps(asdict(report), indent=2))
    else:
        Console().print(*tables(report))


def summarise(dataset: Dataset, embedder: str | None, outcomes: Sequence[Outcome]) -> Report:
    counts = Counter(probe.category for case in dataset.cases for probe in case.probes if probe.expected)
    questions = dict(sorted(counts.items()))
    methods = {
        method: _figures([outcome for outcome in outcomes if outcome.method == method], list(questions))
        for method in dict.fromkeys(outcome.method for outcome in outcomes)
    }
    headings = {PROMPT: "as given", PROMPT_WITH_FACTS: f"with {dataset.learned_from}"}
    in_prompt = {heading: methods.pop(method) for method, heading in headings.items() if method in methods}
    return Report(dataset.name, embedder, dataset.k, questions, methods, in_prompt, dataset.note)


def tables(report: Report) -> list[Table]:
    ranked = _table(report, f"{report.dataset}: recall@{report.k}, {report.embedder or 'no embedder'}", report.methods)
    ranked.add_row("median ms", "", *(f"{each.median_ms:.1f}" for each in report.methods.values()))
    ranked.caption = report.note or None
    title = f"Evidence in the prompt, within {RECALLED_TEXT_TOKENS:,} tokens"
    return [ranked, _table(report, title, report.in_prompt)]


def _table(report: Report, title: str, columns: Mapping[str, Figures]) -> Table:
    methods = list(columns.values())
    shown = Table(title=Text(title))
    shown.add_column("")
    for heading in ("questions", *columns):
        shown.add_column(heading, justify="right")
    if len(report.questions) > 1:
        for category, count in report.questions.items():
            shown.add_row(Text(category), str(count), *(f"{each.by_category[category]:.3f}" for each in methods))
    total = sum(report.questions.values())
    shown.add_row("all", str(total), *(f"{each.recall:.3f}" for each in methods), style="bold", end_section=True)
    if methods[0].silence is not None:
        shown.add_row("silence", "", *("-" if each.silence is None else f"{each.silence:.3f}" for each in methods))
    shown.add_row("tokens", "", *(str(each.tokens) for each in methods))
    return shown


def _figures(outcomes: Sequence[Outcome], categories: Sequence[str]) -> Figures:
    recalls = [(outcome.category, outcome.recall) for outcome in outcomes if outcome.recall is not None]
    silences = [outcome.silent for outcome in outcomes if outcome.recall is None and outcome.silent is not None]
    return Figures(
        recall=round(fmean(recall for _, recall in recalls), 4),
        by_category={name: round(fmean(recall for of, recall in recalls if of == name), 4) for name in categories},
        silence=round(fmean(silences), 4) if silences else None,
        tokens=round(fmean(outcome.tokens for outcome in outcomes)),
        median_ms=round(1000 * median(outcome.seconds for outcome in outcomes), 2),
    )
