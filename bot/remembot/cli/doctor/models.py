"""Check the chat models and the embedder by calling each as the bot would."""

import asyncio
from pathlib import Path

from remembot.app.embedder import create_embedder
from remembot.channels.findings import Finding, failed, fine, note
from remembot.models.chat_format import AnswerReader, prompt_tokens
from remembot.models.client import Connection, ModelClient
from remembot.models.embedder import ApiEmbedder
from remembot.models.errors import Failure
from remembot.models.messages import ChatMessage, Request
from remembot.models.router import answer_room
from remembot.settings.providers import Provider, Server, Work, routes, vision_providers
from remembot.settings.schema import ModelSettings
from remembot_memory.admin import PRESETS, cached, uses_onnxruntime
from remembot_memory.records.audience import NOBODY
from remembot_memory.records.errors import EmbedderUnavailable

# Enough for a model that thinks aloud first.
TRIAL_TOKENS = 512
TRIAL = Request(Work.QUICK, NOBODY, [ChatMessage("user", "Answer with the one word: ready")])
LISTING_SECONDS = 10
IN_NUMPY = (
    "It runs in NumPy. Installing with the onnx extra, where that has a wheel, makes it about four times as fast."
)
NO_MODEL = "None is set up, so the bot works as a notebook. `remembot init` adds one."


def providers(settings: ModelSettings) -> list[Provider]:
    return list({provider.name: provider for route in routes(settings).values() for provider in route}.values())


async def check_models(settings: ModelSettings) -> list[Finding]:
    models = [(each, model) for each in providers(settings) for model in (each.model, each.cheap_model)]
    models += [(each, each.vision_model) for each in vision_providers(settings) if each.vision_model]
    distinct = {(provider.name, model): (provider, model) for provider, model in models}
    return [await _try(provider, model) for provider, model in distinct.values()] or [note(NO_MODEL)]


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


async def check_embedder(settings: ModelSettings) -> list[Finding]:
    if (preset := PRESETS.get(settings.embedder)) and not await asyncio.to_thread(cached, preset):
        return [note(f"The next start downloads {preset.repository} ({preset.megabytes} MB) from Hugging Face.")]
    if (embedder := create_embedder(settings)) is None:
        return [note("Turned off, so recall is by keywords only. Unset REMEMBOT_EMBEDDER to recall by meaning too.")]
    try:
        vectors = await embedder.embed(["ready"])
    except EmbedderUnavailable as error:
        fix = error.__context__.kind.value if isinstance(error.__context__, Failure) else ""
        return [failed(f"{error} {fix}".strip())]
    finally:
        if isinstance(embedder, ApiEmbedder):
            await embedder.aclose()
    works = fine(f"{embedder.name} gives vectors of {vectors.shape[1]:,} numbers.")
    slow = preset and preset.weights.endswith(".onnx") and not uses_onnxruntime(Path(preset.weights))
    return [works, note(IN_NUMPY)] if slow else [works]


async def _try(provider: Provider, model: str) -> Finding:
    client = ModelClient(provider, model, Connection(provider.server))
    prompt = prompt_tokens(TRIAL)
    answer = AnswerReader(prompt, answer_room(provider, prompt, TRIAL_TOKENS) or TRIAL_TOKENS)
    try:
        await client.complete(TRIAL, answer, on_text=lambda _: None)
    except Failure as failure:
        return failed(f"{client} failed: {client.connection.explain(failure)}")
    finally:
        await client.connection.aclose()
    return fine(f"{client} answers.")
