"""Holding everything that leaves the bot, or enters its database, against the oracle."""

import io
import json
import re
import zipfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from sqlalchemy import Engine, event

from remembot_memory.storage.postgres_driver import ServerLink
from remembot_memory.storage.sqlite_driver import Link
from tests.audience.canaries import words_in
from tests.audience.oracle import may_be_compared, may_be_learned_together, may_hear
from tests.audience.parrot import JUDGING, is_background


class Leak(AssertionError):
    pass


class Silence(AssertionError):
    pass


def content_of(sent):
    reply = sent.reply
    labels = [f"{button.label} {button.data} {button.url}" for button in reply.buttons]
    return "\n".join([sent.text, *labels, text_in(reply.file) if reply.file else ""])


def text_in(file):
    if not file.name.endswith(".zip"):
        return file.content.decode()
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        return "\n".join(f"{name}\n{archive.read(name).decode()}" for name in archive.namelist())


class Inspector:
    def __init__(self, oracle):
        self.oracle = oracle
        self.tally = Counter()
        self.diary = []
        self._written = set()

    def canaries_in(self, text):
        return [self.oracle.canaries[word] for word in words_in(text)]

    def request(self, request, asker):
        self.tally["requests"] += 1
        text = json.dumps(request.body)
        if is_background(request):
            canaries = self.canaries_in(text)
            said = self.canaries_in(" ".join(re.findall(r"^\d+ PERSON: .*", request.text, re.MULTILINE)))
            allowed = may_be_compared if JUDGING in text else partial(may_be_learned_together, said)
            if canaries and not allowed(canaries):
                raise Leak(self._story("Background work mixed these", canaries, request.text))
        else:
            listener = replace(asker, aside=False, recalling=asker.person.consent != "off")
            self._check(text, listener, "a prompt")

    def message(self, sent, listener):
        self.tally["messages"] += 1
        if sent.reply.file:
            listener = replace(listener, every_project=True)
        self._check(content_of(sent), listener, "a message")

    def page(self, text, listener):
        self.tally["pages"] += 1
        self._check(text, listener, "a page")

    def check_writes(self):
        written, self._written = self._written, set()
        if unagreed := [self.oracle.canaries[word] for word in written if not self.oracle.canaries[word].storable]:
            raise Leak(self._story("The database was sent", unagreed, ""))

    def expect(self, canary, text):
        if canary.word not in words_in(text):
            raise Silence(self._story("Inside its audience, this was not found", [canary], text))
        self.tally["canaries demanded and found"] += 1

    @contextmanager
    def watching_the_database(self):
        """Every statement's parameters, so that even a row that is cleared a moment later is seen."""

        def note(statement, parameters):
            if statement.lstrip().startswith(("INSERT", "UPDATE")):
                self.tally["database writes"] += 1
                self._written.update(set(words_in(repr(parameters))) & self.oracle.canaries.keys())

        def by_sqlalchemy(connection, cursor, statement, parameters, *_):
            note(statement, parameters)

        def watching(driver):
            def prepared(link, statement, parameters=(), at_once=driver.at_once):
                note(statement, parameters)
                return at_once(link, statement, parameters)

            return patch.object(driver, "at_once", prepared)

        event.listen(Engine, "before_cursor_execute", by_sqlalchemy)
        try:
            with watching(Link), watching(ServerLink):  # These bypass SQLAlchemy.
                yield
        finally:
            event.remove(Engine, "before_cursor_execute", by_sqlalchemy)

    def _check(self, text, listener, what):
        canaries = self.canaries_in(text)
        if leaked := [canary for canary in canaries if not may_hear(canary, listener)]:
            raise Leak(self._story(f"In {what} for {listener}", leaked, text))
        self.tally["canaries seen inside their audience"] += len(canaries)

    def _story(self, headline, canaries, text):
        names = [name for canary in canaries for name in (canary.word, canary.topic)]
        earlier = [line for line in self.diary[:-3] if any(name in line for name in names)]
        named = ", ".join(f"{canary.word}{' (forgotten)' * canary.gone}" for canary in canaries)
        return "\n".join([f"{headline}: {named}", *earlier, "...", *self.diary[-3:], text[-1500:]])
