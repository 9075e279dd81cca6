"""Check the chat models by calling each as the bot would."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from remembot.channels.findings import Finding, Grade, failed, fine, note
from remembot.models.client import Connection, ModelClient
from remembot.models.errors import Failure, FailureKind, may_be_about_tools
from remembot.models.messages import ChatMessage, Request, Tool
from remembot.models.router import background_answer, background_request, budget_steps
from remembot.settings.providers import Provider, Server, Work, routes, vision_providers
from remembot.settings.schema import ModelSettings
from remembot_memory.admin import Learning, try_learning
from remembot_memory.records.audience import NOBODY
from remembot_memory.records.types import PersonId

# Enough for a model that thinks aloud first.
TRIAL_TOKENS = 512
TRIAL = Request(Work.QUICK, NOBODY, [ChatMessage("user", "Answer with the one word: ready")], max_tokens=TRIAL_TOKENS)
TOOL_TRIAL = replace(
    TRIAL,
    messages=[ChatMessage("user", "Use the search tool to find the name of my cat, and then tell me the name.")],
    tools=[
        Tool(
            "search",
            "Search the user's notes.",
            {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
        )
    ],
)
TOOL_RESULT = "My cat is called Biscuit."
WITHOUT_TOOLS = (
    "It still answers, but it can't set a reminder, or save, search or forget a memory. "
    "People can do those with commands."
)
BY_RULES = "facts are learned mostly by simple rules that know only English"
LEARNING = {
    Learning.WORKS: (fine, "learns facts from a conversation."),
    Learning.NOTHING_FOUND: (note, "found no fact in a plain sample, so it will miss much. Try a larger model."),
    Learning.CANNOT_JUDGE: (note, f"can't tell true notes from false ones, so {BY_RULES}. Try a larger model."),
    Learning.UNREADABLE: (note, f"gave no readable answer to a learning call, so {BY_RULES}. Try another model."),
}
LISTING_SECONDS = 10
NO_MODEL = "None is set up, so the bot works as a notebook. `remembot init` adds one."


def providers(settings: ModelSettings) -> list[Provider]:
    return list({provider.name: provider for route in routes(settings).values() for provider in route}.values())


async def check_models(settings: ModelSettings, *, in_full: bool = False) -> list[Finding]:
    """Check that each model answers and, `in_full`, that it can do the tool calls or learning that it will be given."""
    models = [(each, model) for each in providers(settings) for model in (each.model, each.cheap_model)]
    models += [(each, each.vision_model) for each in vision_providers(settings) if each.vision_model]
    findings = []
    for provider, model in {(provider.name, model): (provider, model) for provider, model in models}.values():
        works = {
            work
            for work, route in routes(settings).items()
            if in_full and provider in route and any(step.model == model for step in budget_steps(provider, work))
        }
        findings += await _check_model(ModelClient(provider, model, Connection(provider.server)), works)
    return findings or [note(NO_MODEL)]


async def served_models(server: Server) -> list[str]:
    """Return the names of the server's models, or none if it does not list them."""
    connection = Connection(server)
    try:
        async with connection.call(LISTING_SECONDS) as (client, _):
            listed = (await client.models.with_raw_response.list()).http_response.json()
        return sorted(str(model["id"]) for model in listed["data"])
    except (Failure, LookupError, TypeError):
        return []
    finally:
        await connection.aclose()


async def _check_model(client: ModelClient, works: set[Work]) -> list[Finding]:
    try:
        findings = [await _try_answer(client)]
        if findings[0].grade is Grade.FINE:
            findings += [await _try_tools(client)] if works - {Work.BACKGROUND} else []
            findings += [await _try_learning(client)] if Work.BACKGROUND in works else []
        return findings
    finally:
        await client.connection.aclose()


async def _try_answer(client: ModelClient) -> Finding:
    try:
        await client.complete(TRIAL, _ignore)
    except Failure as failure:
        return failed(f"{client} failed: {client.connection.explain(failure)}")
    return fine(f"{client} answers.")


async def _try_tools(client: ModelClient) -> Finding:
    step = "a request with tools"
    try:
        calling = await client.complete(TOOL_TRIAL, _ignore)
        if not calling.tool_calls:
            return note(f"{client} called no tool when told to. {WITHOUT_TOOLS} {FailureKind.NO_TOOLS.value}")
        step = "a tool's result"
        results = [ChatMessage("tool", TOOL_RESULT, tool_call_id=call.id) for call in calling.tool_calls]
        messages = [*TOOL_TRIAL.messages, calling.as_message(), *results]
        await client.complete(replace(TOOL_TRIAL, messages=messages), _ignore)
    except Failure as failure:
        if not may_be_about_tools(failure, pictures=False):
            return failed(f"{client} failed on {step}: {client.connection.explain(failure)}")
        why = client.connection.explain(Failure(FailureKind.NO_TOOLS, failure.detail))
        return note(f"{client} refused {step}. {WITHOUT_TOOLS}\n{why}")
    return fine(f"{client} calls tools.")


async def _try_learning(client: ModelClient) -> Finding:
    try:
        grade, words = LEARNING[await try_learning(_OneModel(client))]
    except Failure as failure:
        why = client.connection.explain(failure)
        return failed(f"{client} failed a learning call, so {BY_RULES}, and late.\n{why}")
    return grade(f"{client} {words}")


class _OneModel:
    """One model as the engine's LanguageModel, with no failover or budget."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client

    async def complete(
        self, instructions: str, material: str, *, schema: Mapping[str, Any], max_tokens: int, person: PersonId
    ) -> str:
        request = background_request(instructions, material, schema, max_tokens, person)
        return background_answer(await self._client.complete(request, None))


def _ignore(text: str) -> None:
    """Makes a call stream, as the bot's replies do."""
