"""The interactive screen, with line editing, history and completion of commands."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_or_none, run_in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import History
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner

from remembot.channels import Draft, MenuEntry, Origin, Reply
from remembot_adapters.terminal.screens import Earlier, without_control_characters
from remembot_memory.text.redaction import redact

_CODE_OR_NOT = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`|\\.)|(\n)|<", re.DOTALL)


class _MessageHistory(History):
    """The history behind the up arrow: messages that memory still holds, and lines typed in this run."""

    def __init__(self, earlier: Earlier | None) -> None:
        super().__init__()
        self._earlier = earlier
        self._before: Sequence[str] = ()
        self._typed: list[str] = []

    async def refresh(self, origin: Origin) -> None:
        """Reload the stored messages.

        Call it before each prompt, since the last command may have forgotten something.
        """
        self._before = await self._earlier(origin) if self._earlier else ()

    async def load(self) -> AsyncGenerator[str]:
        for line in self.load_history_strings():
            yield line

    def load_history_strings(self) -> Iterable[str]:
        """Return each line once, the latest first."""
        return dict.fromkeys(map(without_control_characters, reversed([*self._before, *self._typed])))

    def append_string(self, string: str) -> None:
        self.store_string(string)

    def store_string(self, string: str) -> None:
        self._typed.append(redact(string).text)


def render(markdown: str) -> Markdown:
    """Render Markdown as a chat app does: line breaks are kept, and `List<int>` is not an HTML tag."""
    text = _CODE_OR_NOT.sub(
        lambda found: found[1] or ("  \n" if found[2] else "\\<"), without_control_characters(markdown)
    )
    return Markdown(text, hyperlinks=False)


class _Commands(Completer):
    def __init__(self, menu: Sequence[MenuEntry]) -> None:
        self._menu = {f"/{entry.name}": entry for entry in (*menu, MenuEntry("quit", "Leave"))}

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        """Complete a command's name, and then the choices of its first option."""
        name, space, rest = document.text_before_cursor.lower().partition(" ")
        if not space and (name or complete_event.completion_requested):
            offers, typed = {command: entry.description for command, entry in self._menu.items()}, name
        elif name == "/help":
            offers, typed = (
                {entry.name: entry.description for entry in self._menu.values() if entry.name != "quit"},
                rest,
            )
        elif (entry := self._menu.get(name)) and entry.options:
            offers, typed = dict.fromkeys(entry.options[0].choices, ""), rest
        else:
            return
        for offer, description in offers.items():
            if offer.startswith(typed):
                yield Completion(offer, -len(typed), display_meta=description)


class Keyboard:
    def __init__(self, bot_name: str, earlier: Earlier | None) -> None:
        self._console = Console()
        self._bot_name = bot_name
        self._history = _MessageHistory(earlier)

    async def lines(self, menu: Sequence[MenuEntry], origin: Origin) -> AsyncIterator[str]:
        session = PromptSession[str](completer=_Commands(menu), history=self._history)
        greeting = f"{self._bot_name}. Just talk, or send /start or /help. Ctrl-D leaves."
        self._console.print(greeting, style="dim", highlight=False, markup=False)
        while True:
            await self._history.refresh(origin)
            try:
                yield await session.prompt_async("> ")
            except EOFError:
                return
            except KeyboardInterrupt:
                if not session.default_buffer.text:  # Otherwise it drops the line, as in a shell.
                    return

    def show(self, markdown: str, *, quiet: bool) -> None:
        def write() -> None:
            self._console.print(render(markdown), style="dim" if quiet else None)

        if get_app_or_none():
            run_in_terminal(write)  # A notice can arrive while the person is typing.
        else:
            write()

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with Live(Spinner("dots"), console=self._console) as live:
            yield _LiveAnswer(live)


class _LiveAnswer:
    interval = 0.1

    def __init__(self, live: Live) -> None:
        self._live = live

    async def show(self, text: str) -> None:
        self._live.update(render(text))

    async def finish(self, reply: Reply) -> None:
        self._live.update(render(reply.text))
        self._live.stop()
