"""What a check finds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable


class Grade(StrEnum):
    FINE = "ok"
    NOTE = "note"
    """The bot works, but the operator may want it otherwise."""
    FAILED = "FAIL"


@dataclass(frozen=True, slots=True)
class Finding:
    grade: Grade
    text: str
    """Unless all is fine, it names the fix."""


def fine(text: str) -> Finding:
    return Finding(Grade.FINE, text)


def note(text: str) -> Finding:
    return Finding(Grade.NOTE, text)


def failed(text: str) -> Finding:
    return Finding(Grade.FAILED, text)


def failures(findings: Iterable[Finding]) -> int:
    return sum(finding.grade is Grade.FAILED for finding in findings)


@runtime_checkable
class Checkable(Protocol):
    """What a Channel adds if its token and its settings on the platform can be checked."""

    async def check(self) -> Sequence[Finding]:
        """Only reads, and takes nothing from a bot that is running on the same token."""
