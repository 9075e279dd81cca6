"""Ask which provider and chat model to use."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from remembot.app.key_file import load_with_key
from remembot.cli.doctor.models import check_models, providers, served_models
from remembot.cli.setup.config_file import ConfigDraft
from remembot.cli.setup.questions import ask, ask_secret, choose, is_piped, passes, until_it_passes
from remembot.cli.setup.shell_provider import with_answer
from remembot.settings.load import BadModelSettings
from remembot.settings.misspellings import set_elsewhere
from remembot.settings.presets import OLLAMA, OPENAI, OPENROUTER, QWEN, Preset
from remembot.settings.providers import Provider, embedding_server
from remembot.settings.schema import variable
from remembot.settings.sources import BadSettings, config_file
from remembot.texts.language import listing

QWEN_IN_CHINA = "https://dashscope.aliyuncs.com/compatible-mode/v1"
MOST_MODELS_NAMED = 12
CHOICE_OF_MODEL = ("provider", "openai_base_url", "model", "cheap_model", "vision_model", "context_window")
ADDRESS = ("openai_base_url",)
KEYS = ("openai_api_key", "dashscope_api_key", "openrouter_api_key")


def ask_for_provider(draft: ConfigDraft) -> ConfigDraft:
    print("\nModel")
    if _in_use(draft):
        passes(draft, check_models)
    elsewhere = set_elsewhere()
    if "providers" in elsewhere or "providers" in draft.values():
        print(f"Several providers are set up in {elsewhere.get('providers', config_file())}. Change them there.")
        return draft
    for name in (*CHOICE_OF_MODEL, *KEYS):
        if name in elsewhere:
            print(f"{variable(name)} is set in {elsewhere[name]}, which outranks what you choose here.")
    return until_it_passes(draft, _propose, check_models)


def _propose(draft: ConfigDraft) -> ConfigDraft | None:
    none = "None: the bot works as a notebook"
    options: dict[str, Callable[[ConfigDraft], ConfigDraft] | None] = {
        "Keep this one" if (in_use := _in_use(draft)) else none: None,
        "OpenAI": partial(_hosted, OPENAI, None),
        "Qwen": partial(_hosted, QWEN, None),
        "Qwen, with a key from mainland China": partial(_hosted, QWEN, QWEN_IN_CHINA),
        "OpenRouter": partial(_hosted, OPENROUTER, None),
        "Ollama": _ollama,
        "Another OpenAI-compatible server": _compatible,
    }
    chosen = choose("Which provider?", options | ({none: _none} if in_use else {}))
    if chosen is None:
        # Through a pipe this is also what a missing line means, and that is no consent.
        kept = draft if is_piped() else _answer_for_the_shell(draft, accepted=True)
        return kept if kept.values() != draft.values() else None
    if chosen is _none:
        return _answer_for_the_shell(_none(draft.changed({"accepted_servers": None})), accepted=False)
    return chosen(draft.changed({"declined_servers": None}))


def _answer_for_the_shell(draft: ConfigDraft, *, accepted: bool) -> ConfigDraft:
    """Record whether a provider that only shell variables name may be used."""
    with suppress(BadSettings):  # The check that follows says what is wrong.
        return with_answer(draft, load_with_key(draft.text()).unasked, accepted=accepted)
    return draft


def _hosted(preset: Preset, url: str | None, draft: ConfigDraft) -> ConfigDraft:
    setting = (preset.key_variable or "").lower()
    fresh = _switch_server(draft, preset.name, url)
    if setting not in set_elsewhere():
        has_one = setting in fresh.values()
        key = ask_secret("A new API key, or Enter to keep the one you have" if has_one else "The API key")
        fresh = fresh.with_secret(setting, key, ADDRESS) if key else fresh
    return _with_model(fresh, preset)


def _ollama(draft: ConfigDraft) -> ConfigDraft:
    usual = OLLAMA.base_url or ""
    url = _address(
        draft.values().get("openai_base_url", usual) if draft.values().get("provider") == "ollama" else usual
    )
    return _with_model(_switch_server(draft, OLLAMA.name, None if url == usual else url), OLLAMA)


def _compatible(draft: ConfigDraft) -> ConfigDraft:
    fresh = _switch_server(
        draft, None, _address("" if "provider" in draft.values() else draft.values().get("openai_base_url", ""))
    )
    if "openai_api_key" not in set_elsewhere():
        has_one = "openai_api_key" in fresh.values()
        key = ask_secret(
            "A new API key, or Enter to keep the one you have" if has_one else "The API key, if it has one"
        )
        fresh = fresh.with_secret("openai_api_key", key, ADDRESS) if key else fresh
    return _with_model(fresh, None)


def _none(draft: ConfigDraft) -> ConfigDraft:
    """Remove the provider. Its keys go too, except the embedder's, because a key alone would select its provider."""
    server = embedding_server(draft.settings())
    needed = (server.preset.key_variable or "").lower() if server else ""
    return draft.changed(dict.fromkeys(name for name in (*_tied_to_the_server(draft), *KEYS) if name != needed))


def _tied_to_the_server(draft: ConfigDraft) -> tuple[str, ...]:
    return CHOICE_OF_MODEL if "transcription_base_url" in draft.values() else (*CHOICE_OF_MODEL, "transcription_model")


def _switch_server(draft: ConfigDraft, provider: str | None, url: str | None) -> ConfigDraft:
    """Switch to a server.

    Remove the old server's model names, and a key that would otherwise be sent to the new address.
    """
    before = draft.values()
    moved = before.get("openai_base_url") != url
    if not moved and before.get("provider") == provider:
        return draft
    stale = [*_tied_to_the_server(draft), *(["openai_api_key"] if moved else [])]
    return draft.changed(dict.fromkeys(stale) | {"provider": provider, "openai_base_url": url})


def _address(default: str) -> str | None:
    if "openai_base_url" in set_elsewhere():
        return None
    url = ask("Its address", default) if default else ask("Its address, such as http://127.0.0.1:8000/v1")
    return url if "://" in url else f"http://{url}"


def _with_model(draft: ConfigDraft, preset: Preset | None) -> ConfigDraft:
    if "model" in set_elsewhere():
        return draft
    default = draft.values().get("model") or (preset.model if preset else None)
    if not (preset and preset.model):
        served = _served(draft)
        if served:
            print(f"It serves {listing(served[:MOST_MODELS_NAMED])}{', and more' * (len(served) > MOST_MODELS_NAMED)}.")
        elif preset is OLLAMA:
            print("It names no model. Check that it is running, and fetch one with `ollama pull`.")
        default = default or next((name for name in served if "embed" not in name), None)
    model = ask("Which model?", default or "")
    # Left unnamed, a preset's model comes with its cheaper one, and both follow later versions of Remembot.
    is_the_presets = preset and model == preset.model and "model" not in draft.values()
    return draft.changed({"model": None if is_the_presets else model or None})


def _served(draft: ConfigDraft) -> list[str]:
    with suppress(BadSettings):  # The check that follows says what is wrong.
        return asyncio.run(served_models(providers(draft.changed({"model": "any"}).settings())[0].server))
    return []


def _in_use(draft: ConfigDraft) -> list[Provider]:
    with suppress(BadModelSettings):
        return providers(draft.settings())
    return []
