import os
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from remembot.cli.evaluation.datasets import load
from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.records.queries import SearchFilter
from remembot_memory.search.index import Index
from remembot_memory.search.question import Aim, read_question
from remembot_memory.search.vectors import calibrate, unit

DATA = os.environ.get("REMEMBOT_TEST_DATA")

NEEDS_NO_MEMORY = """\
Hello!|hiya|good evening|morning!|how are you doing today?|cheers mate|thanks, that's perfect|ok
hahaha|sounds good|see ya|no worries|hey there, what's new?|brilliant, ta|🙂|Привет!|你好|hola, buenos días|got it
welcome back|3+4|what's 81 / 9?|12 x 12|What is 7 times 6?|20% of 350|what is the cube root of 27|2^10
what's 1000 - 357|add 19 and 23
how many seconds are in an hour?|What is the capital of Australia?|Who discovered penicillin?|How tall is Mount Everest?
Who wrote Hamlet?|what is the smallest country in the world|When did the Berlin Wall fall?|How do magnets work?
Why do leaves change colour?|What is an isotope?|Explain the Pythagorean theorem|how many bones are in the human body
Which gas do plants absorb?|What is the freezing point of mercury?|Who directed Jaws?|Where is Machu Picchu?
What does HTTP stand for?|Is a tomato a fruit?|What causes earthquakes?|how many continents are there
What's the difference between weather and climate?|Translate thank you into Italian|Tell me about black holes
Who was Napoleon?|what do pandas eat|How fast does sound travel?|What is the currency of Japan?|define osmosis
How many strings does a violin have?|Which is the deepest lake?|In what year did humans land on the Moon?"""
NEEDS_NO_MEMORY = NEEDS_NO_MEMORY.replace("\n", "|").split("|")

UNSPOKEN = [
    ("the lab uses zebrafish as the model organism", "which animal is the experiment on now?"),
    ("I have a severe nut allergy", "what should I eat in Thailand?"),
    ("I am allergic to peanuts", "what should I eat in Thailand?"),
    ("I am vegetarian", "suggest a dinner recipe"),
    ("I don't drink alcohol", "give me a cocktail recipe"),
    ("I always take the aisle seat on planes", "book a flight to Rome"),
    ("We chose PostgreSQL over MongoDB", "which database does the project use?"),
    ("Redis caching failed because sessions went stale", "let's try caching with Redis"),
]


def silence(mind):
    return np.mean([not mind.relevant(text) for text in NEEDS_NO_MEMORY])


def test_greetings_sums_and_general_knowledge_bring_up_nothing(either):
    assert silence(either.live_a_little()) >= 0.95


@pytest.mark.parametrize(
    ("fact", "greeting"),
    [
        ("Trabajo por las noches", "buenas noches"),
        ("Ich jogge jeden Abend", "Guten Abend!"),
        ("По ночам я работаю", "спокойной ночи"),
    ],
)
def test_greetings_in_the_shipped_languages_bring_up_nothing(either, fact, greeting):
    either.fact(fact)
    assert either.relevant(greeting) == []


@pytest.mark.skipif(not DATA, reason="set REMEMBOT_TEST_DATA to the folder with locomo-dev.json")
def test_they_bring_up_nothing_from_a_long_history_either(mind):
    turns = load(Path(DATA) / "locomo-dev.json").cases[2].items
    mind.talk(*(turn.text.replace(": ", ", ") for turn in turns))
    assert silence(mind) >= 0.9


@pytest.mark.parametrize(("fact", "question"), UNSPOKEN)
def test_a_fact_that_bears_on_a_request_is_relevant_alone_or_among_others(mind, fact, question):
    kept = mind.fact(fact)
    assert mind.relevant(question) == [kept]
    assert kept in mind.live_a_little().relevant(question)[:3]


@pytest.mark.parametrize("question", ["what is my shoe size?", "what did I say about volcanoes?", "trampoline"])
def test_what_was_never_said_is_not_relevant_though_the_best_still_come_back(mind, question):
    hits = mind.live_a_little().ask(question, k=5)
    assert [hit.relevant for hit in hits] == [False] * 5


def test_a_greeting_is_no_answer_to_a_word_that_means_nothing(mind):
    mind.talk("hi")
    mind.talk("thanks")
    assert mind.relevant("xyzzy") == []
    assert len(mind.relevant("did I say thanks?")) == 1


def test_an_english_embedder_does_not_take_all_chinese_for_alike(mind):
    mind.fact("我住在上海")
    assert mind.relevant("我的猫叫什么名字？") == []


@pytest.mark.downloads
def test_the_multilingual_embedder_finds_meaning_across_languages(new_mind):
    mind = new_mind("multilingual")
    lab, allergy = mind.fact("the lab uses zebrafish as the model organism"), mind.fact("У меня аллергия на орехи")
    mind.fact("Je conduis une vieille Peugeot")
    assert mind.relevant("我们的实验用什么动物？") == [lab]
    assert mind.relevant("what food am I allergic to?")[0] == allergy
    assert mind.relevant("Какая столица Австралии?") == []


async def test_closeness_is_the_same_for_an_embedder_whose_cosines_all_run_high():
    plain = LocalEmbedder()

    class Crowded:
        async def embed(self, texts):
            return unit(np.pad(await plain.embed(texts), ((0, 0), (0, 1)), constant_values=1.8))

    readings = []
    for embedder in (plain, Crowded()):
        calibration = await calibrate(embedder)
        fact, question = await embedder.embed(UNSPOKEN[0])
        readings.append((calibration.closeness(fact @ question), calibration.noise))
    assert calibration.unrelated > 0.75
    assert readings[0] == pytest.approx(readings[1], abs=0.01)


def test_with_a_multilingual_embedder_a_question_with_no_pronoun_may_be_about_the_person(mind):
    def aim(text, **calibration):
        index = Index(replace(mind.index._calibration, **calibration))
        index.put([mind.entry(mind.fact("Vivo en Oporto"))])
        question = read_question(text, now=datetime.now(UTC), zone=UTC)
        return index.with_meaning(index.match_words(question, SearchFilter(lambda _: True)), np.ones(384, "f4")).aim

    assert aim("¿Dónde vivo?", multilingual=True) is Aim.RECALL
    assert aim("¿Dónde vivo?") is aim("Where is Oporto?", multilingual=True) is Aim.WORLD
