"""Define the settings, and load them from the environment and files."""

from contextvars import ContextVar
from pathlib import Path

env_file: ContextVar[Path | None] = ContextVar("env_file", default=None)
"""The file that `--env-file` names. It is here so that the command line can set it without importing pydantic."""
