"""Send each request to the first provider that is healthy and within budget."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from remembot.models.answer import OnText
from remembot.models.client import Connection, CoolDown, ModelClient, usual_answer
from remembot.models.errors import (
    AUDIO_REASONS,
    BILLED,
    CHAT_REASONS,
    Failure,
    FailureKind,
    UnavailableReason,
    blame_pictures,
    may_be_about_tools,
    unavailable,
)
from remembot.models.messages import Audio, ChatMessage, Completion, Request, count_request_tokens
from remembot.models.meter import BACKGROUND_WAITS_AT, Meter
from remembot.models.transcription import Transcriber, audio_tokens
from remembot.settings.presets import COMPATIBLE
from remembot.settings.providers import (
    Provider,
    Work,
    embedding_provider,
    room_choices,
    routes,
    transcribers,
    vision_providers,
)
from remembot.settings.schema import ModelSettings
from remembot.state.spending import OverBudget, Spending, Usage
from remembot.state.usage import Purpose, Tokens
from remembot.texts.language import listing
from remembot_memory.records.errors import BadModelOutput, ModelUnavailable, Refused, RemembotError
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Clock, ModelAnswer
from remembot_memory.records.types import PersonId

log = logging.getLogger(__name__)
_CHEAPER_MODEL_AT = 0.9


class ToolsUnsupported(RemembotError):
    """No model answered this request with tools, but one may without them. Ask again without."""

    def __init__(self, message: str, *, lasting: bool = True) -> None:
        super().__init__(message)
        self.lasting = lasting
        """Whether every model has said that it takes no tools. If not, the next request with tools may succeed."""


class NeedsUsualPrompt(ModelUnavailable):
    """A room's own model gave no answer, and the prompt that was made for it is too long for the others."""


class Router:
    def __init__(
        self, settings: ModelSettings, spending: Spending, clock: Clock, alert: Callable[[str], Awaitable[None]]
    ) -> None:
        self._routes = routes(settings)
        self._choices = room_choices(settings)
        self._vision_providers = vision_providers(settings)
        self._embedders = list(filter(None, [embedding_provider(settings)]))
        audio_providers = transcribers(settings)
        for_chat = [*self._choices.values(), *self._vision_providers, *chain(*self._routes.values())]
        others = [*audio_providers, *self._embedders]
        self._providers = {provider.name: provider for provider in for_chat}
        self._providers |= {provider.name: provider for provider in others if provider.name not in self._providers}
        self._connections = {name: Connection(provider.server) for name, provider in self._providers.items()}
        self._clients = {
            (provider.name, model): ModelClient(provider, model, self._connections[provider.name])
            for provider in for_chat
            for model in filter(None, (provider.model, provider.cheap_model, provider.vision_model))
        }
        self._transcribers = [Transcriber(provider, self._connections[provider.name]) for provider in audio_providers]
        self._spending = spending
        self._clock = clock
        self.meter = Meter(spending, self._providers, alert)

    @property
    def configured(self) -> bool:
        return bool(self._clients)

    @property
    def choices(self) -> list[str]:
        """The names of the models and providers that a room may choose."""
        return list(self._choices)

    @property
    def transcribes(self) -> bool:
        """Whether any provider can be asked to transcribe."""
        return bool(self._transcribers)

    @property
    def background_calls_queue(self) -> bool:
        """Whether the first server for background work answers one call at a time, so that replies wait for those."""
        return any(provider.server.preset.one_at_a_time for provider in self._routes[Work.BACKGROUND][:1])

    async def complete(
        self, request: Request, on_text: OnText | None = None, on_model: Callable[[str], None] | None = None
    ) -> Completion:
        """Get an answer. If given, `on_text` receives the whole visible text so far, which restarts after a failover.
        `on_model` is told the name of each model as it is asked.

        Raises ToolsUnsupported, or ModelUnavailable with a sentence that is fit for chat.
        """
        reasons, without_tools = set(), []
        route = self._in_order(request.work, request.choice, pictures=request.has_pictures, tools=bool(request.tools))
        fitting = [provider for provider in route if not self._is_too_small(provider, request)]
        for provider in fitting:
            outcome = await self._ask(provider, request, on_text, on_model)
            if isinstance(outcome, Completion):
                return outcome
            if isinstance(outcome, ModelClient):
                without_tools.append(outcome)
            else:
                reasons.add(outcome)
        if without_tools:
            lasting = not reasons and not any(client.takes_tools for client in without_tools)
            raise ToolsUnsupported("This language model can't use tools.", lasting=lasting)
        raise unavailable(reasons) if fitting == route else NeedsUsualPrompt(str(unavailable(reasons)))

    async def transcribe(self, person: PersonId, audio: Audio) -> str:
        """Return the audio's words, or "" if it has none.

        Raises ModelUnavailable with a sentence that is fit for chat.
        """
        reasons: set[UnavailableReason] = set()
        for each in sorted(self._transcribers, key=lambda each: each.cool_down.avoids(self._clock())):
            if each.cool_down.blocks(self._clock()):
                reasons.add(AUDIO_REASONS.get(each.cool_down.cause, UnavailableReason.NO_TRANSCRIPT))
                continue
            try:
                return await self._transcribe(each, person, audio)
            except Failure as failure:
                reasons.add(self._note_audio_failure(each, failure))
            except OverBudget as over:
                reasons.add(await self.meter.report(over))
        raise unavailable(reasons)

    def prompt_budget(self, work: Work, choice: str | None = None) -> int:
        """Return the largest prompt that fits a room's `choice`, or else every provider of `work`.

        It is measured with `count_request_tokens`.
        """
        windows = [provider.context_window for provider in self._chosen(choice) or self._routes[work]]
        return prompt_room(min(windows, default=COMPATIBLE.context_window))

    def recipients(self) -> list[str]:
        """Name every server that may be sent people's words."""
        providers = [*self._providers.values(), *self._embedders]
        return list(dict.fromkeys(provider.server.label for provider in providers))

    def media_recipients(self) -> list[str]:
        """Name every server that may be sent people's audio or pictures."""
        picture_providers = self._vision_providers or (*self._routes[Work.QUICK], *self._routes[Work.DEEP])
        providers = [*(each.provider for each in self._transcribers), *picture_providers]
        return list(dict.fromkeys(provider.server.label for provider in providers))

    def check_choice(self, name: str) -> str:
        """Return a room's choice as the settings spell it. Raises Refused, with the choices, if it is none of them."""
        if not self.choices:
            raise Refused(Phrase("No language model is set up, so there is none to choose."))
        alike = (each for each in self.choices if each.casefold() == name.strip().casefold())
        if found := (name if name in self.choices else next(alike, None)):
            return found
        raise Refused(
            Phrase("My operator has not set that model up. The choices are {choices}.", choices=listing(self.choices))
        )

    async def provider_usage(self) -> list[Usage]:
        return await self._spending.of_providers(self._providers.values())

    async def model_for(self, person: PersonId, work: Work, choice: str | None = None) -> str | None:
        """Return the model that would be asked now, if any would."""
        own = await self._spending.of_person(person)
        for provider in self._in_order(work, choice):
            usage = [*own, *await self._spending.of_providers([provider])]
            for step in budget_steps(provider, work):
                client = self._clients[provider.name, step.model]
                least = client.answer_room(0, None) or 0
                affordable = all(each.budget.allows(each.spent + least, step.share) for each in usage)
                if affordable and not self._is_blocked(client):
                    return step.model
        return None

    async def aclose(self) -> None:
        await self._spending.aclose()
        for connection in self._connections.values():
            await connection.aclose()

    def _chosen(self, choice: str | None) -> list[Provider]:
        """A choice that the operator has since taken out of the settings counts as none."""
        return [self._choices[choice]] if choice in self._choices else []

    def _is_too_small(self, provider: Provider, request: Request) -> bool:
        """Whether the prompt was made for a room's model with a larger context window, and overflows this one."""
        window = provider.context_window
        is_smaller = any(window < chosen.context_window for chosen in self._chosen(request.choice))
        return is_smaller and count_request_tokens(request.messages, request.tools) > prompt_room(window)

    def _in_order(
        self, work: Work, choice: str | None, *, pictures: bool = False, tools: bool = False
    ) -> list[Provider]:
        def is_cooling(provider: Provider) -> bool:
            steps = budget_steps(provider, work, pictures=pictures)
            clients, now = (self._clients[provider.name, step.model] for step in steps), self._clock()
            return any(each.cool_down.avoids(now) or (tools and each.tool_cool_down.avoids(now)) for each in clients)

        if pictures:
            return sorted(self._vision_providers or self._routes[work], key=is_cooling)
        route = (*self._chosen(choice), *self._routes[work])
        return sorted({(each.name, budget_steps(each, work)): each for each in route}.values(), key=is_cooling)

    def _is_blocked(self, client: ModelClient) -> bool:
        return client.cool_down.blocks(self._clock())

    async def _ask(
        self, provider: Provider, request: Request, on_text: OnText | None, on_model: Callable[[str], None] | None
    ) -> Completion | UnavailableReason | ModelClient:
        """Return one provider's answer, the reason that it gave none, or its model that may answer without tools."""
        for step in budget_steps(provider, request.work, pictures=request.has_pictures):
            client = self._clients[provider.name, step.model]
            if self._is_blocked(client):
                return CHAT_REASONS.get(client.cool_down.cause, UnavailableReason.UNREACHABLE)
            if request.tools and (not client.takes_tools or client.tool_cool_down.blocks(self._clock())):
                return client
            if on_model:
                on_model(step.model)
            metered = partial(self.meter.chat, provider, step.model, step.share)
            try:
                completion = await client.complete(request, on_text, metered)
            except Failure as failure:
                if request.tools and may_be_about_tools(failure, pictures=request.has_pictures):
                    log.warning("%s failed a request with tools: %s", client, client.connection.explain(failure))
                    client.tool_cool_down = client.tool_cool_down.after(failure, self._clock())
                    return client
                return self._note_failure(client, blame_pictures(failure) if request.has_pictures else failure)
            except OverBudget as over:
                if step.share == 1:
                    return await self.meter.report(over)
            else:
                client.cool_down = CoolDown()
                if request.tools:
                    client.tool_cool_down = CoolDown()
                return completion
        return UnavailableReason.WAITING

    def _note_failure(self, client: ModelClient, failure: Failure) -> UnavailableReason:
        log.warning("%s failed: %s", client, client.connection.explain(failure))
        client.cool_down = client.cool_down.after(failure, self._clock())
        return CHAT_REASONS.get(failure.kind, UnavailableReason.UNREACHABLE)

    async def _transcribe(self, transcriber: Transcriber, person: PersonId, audio: Audio) -> str:
        used, provider = Tokens(audio_tokens(audio.seconds)), transcriber.provider
        reservation = await self._spending.reserve(
            person, provider, provider.model, Purpose.TRANSCRIPTION, used.total, share=1
        )
        try:
            transcript = await transcriber.transcribe(audio)
            used = transcript.tokens
        except Failure as failure:
            if failure.kind not in BILLED:
                used = Tokens()
            raise
        finally:
            await self._spending.settle(reservation, used)
        transcriber.cool_down = CoolDown()
        return transcript.text

    def _note_audio_failure(self, transcriber: Transcriber, failure: Failure) -> UnavailableReason:
        if failure.kind is FailureKind.NOT_FOUND:  # A cool-down would hide the cause from the person.
            failure = Failure(FailureKind.NO_AUDIO, failure.detail)
        log.warning("%s failed: %s", transcriber, transcriber.connection.explain(failure))
        transcriber.cool_down = transcriber.cool_down.after(failure, self._clock())
        return AUDIO_REASONS.get(failure.kind, UnavailableReason.NO_TRANSCRIPT)


class BackgroundModel:
    """The router as the engine's LanguageModel, for learning and other background work."""

    def __init__(self, router: Router) -> None:
        self._router = router

    async def complete(
        self, instructions: str, material: str, *, schema: Mapping[str, Any], max_tokens: int, person: PersonId
    ) -> str:
        request = background_request(instructions, material, schema, max_tokens, person)
        return background_answer(await self._router.complete(request))


def background_request(
    instructions: str, material: str, schema: Mapping[str, Any], max_tokens: int, person: PersonId
) -> Request:
    messages = ChatMessage("system", instructions), ChatMessage("user", material)
    return Request(Work.BACKGROUND, person, messages, schema=schema, max_tokens=max_tokens)


def background_answer(completion: Completion) -> ModelAnswer:
    if completion.cut_off:
        raise BadModelOutput("The model's answer was cut off.")
    return ModelAnswer(completion.text, completion.model)


@dataclass(frozen=True, slots=True)
class Step:
    """A model, and how far into a budget it is used."""

    model: str
    share: float = 1
    """The model is used until this fraction of a budget is spent."""


def budget_steps(provider: Provider, work: Work, *, pictures: bool = False) -> tuple[Step, ...]:
    """Return the models that do `work`, in the order that they take over as a budget runs down."""
    if pictures and provider.vision_model:
        return (Step(provider.vision_model),)
    if work is Work.BACKGROUND:
        return (Step(provider.cheap_model, BACKGROUND_WAITS_AT),)
    if work is Work.DEEP and provider.model != provider.cheap_model:
        return Step(provider.model, _CHEAPER_MODEL_AT), Step(provider.cheap_model)
    return (Step(provider.cheap_model),)


def prompt_room(context_window: int) -> int:
    """Return the tokens that a prompt may take, leaving room for the answer."""
    return context_window - usual_answer(context_window)
