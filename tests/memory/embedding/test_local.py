import asyncio
import os
import shutil
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

from remembot_memory.embedding import local
from remembot_memory.embedding.files import locate
from remembot_memory.embedding.local import Encoder, LocalEmbedder
from remembot_memory.records.errors import EmbedderUnavailable

EMBED = """
import asyncio
from remembot_memory.embedding.local import LocalEmbedder
print(asyncio.run(LocalEmbedder().embed(["hello"])).shape)
"""


def copy_model(folder):
    files = locate("minilm")
    folder.mkdir(exist_ok=True)
    shutil.copy(files.tokenizer, folder / "tokenizer.json")
    shutil.copy(files.weights, folder / "model.onnx")


def embed_in_a_new_process(**variables):
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return subprocess.run([sys.executable, "-c", EMBED], env=environment | variables, capture_output=True, text=True)


async def test_like_texts_get_near_vectors_of_unit_length():
    vectors = await LocalEmbedder().embed(["We adopted a kitten", "We have a new cat", "The invoice is overdue"])
    assert (vectors.shape, vectors.dtype) == ((3, 384), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]


async def test_a_vector_does_not_depend_on_its_batch():
    embedder = LocalEmbedder()
    batch = await embedder.embed(["a much longer text " * 20] * 20 + ["hello"])
    assert (batch[-1] == (await embedder.embed(["hello"]))[0]).all()


async def test_odd_texts_and_no_texts_are_embedded():
    embedder = LocalEmbedder()
    assert np.isfinite(await embedder.embed(["", " ", "\0", "\ud800", "🙂", "x" * 100_000])).all()
    assert len(await embedder.embed([])) == 0


async def test_the_end_of_a_long_text_counts():
    filler = "The meeting went through the budget line by line. " * 300
    texts = [filler + "Zebrafish swim in the aquarium. " * 30, filler, "fish"]
    with_fish, without, fish = await LocalEmbedder().embed(texts)
    assert with_fish @ fish > without @ fish + 0.05


async def test_a_question_does_not_wait_for_a_batch(monkeypatch):
    embedder, encode = LocalEmbedder(), Encoder.encode
    await embedder.load()
    released = threading.Event()
    monkeypatch.setattr(
        Encoder, "encode", lambda self, text: (text == "slow" and released.wait(30), encode(self, text))[1]
    )
    batch = asyncio.create_task(embedder.embed(["slow"] * 3))
    await asyncio.sleep(0)
    await embedder.embed(["question"])
    assert not batch.done()
    released.set()
    assert len(await batch) == 3


@pytest.mark.downloads
async def test_the_multilingual_preset_puts_translations_together():
    texts = ["The cat is asleep", "猫在睡觉", "Кошка спит", "แมวกำลังหลับ", "The invoice is overdue"]
    english, *translations, other = await LocalEmbedder("multilingual").embed(texts)
    assert min(translations @ english) > 0.8
    assert other @ english < 0.3


async def test_a_folder_gives_the_same_vectors_under_its_own_name(tmp_path):
    copy_model(tmp_path / "mine")
    preset, folder = LocalEmbedder(), LocalEmbedder(str(tmp_path / "mine"))
    assert (await folder.embed(["hello"]) == await preset.embed(["hello"])).all()
    assert len({preset.name, folder.name, LocalEmbedder("multilingual").name}) == 3


async def test_a_wrong_name_an_empty_folder_and_damaged_weights_each_name_the_fix(tmp_path):
    with pytest.raises(EmbedderUnavailable, match="Choose minilm or multilingual"):
        await LocalEmbedder("minilmm").load()
    with pytest.raises(EmbedderUnavailable, match=r"needs tokenizer\.json"):
        await LocalEmbedder(str(tmp_path)).load()
    copy_model(tmp_path)
    (tmp_path / "model.onnx").write_bytes(b"not a model")
    with pytest.raises(EmbedderUnavailable, match="fetch them again"):
        await LocalEmbedder(str(tmp_path)).load()


async def test_a_failure_is_retried_only_after_the_cool_down(tmp_path, monkeypatch):
    embedder = LocalEmbedder(str(tmp_path))
    with pytest.raises(EmbedderUnavailable):
        await embedder.load()
    copy_model(tmp_path)
    with pytest.raises(EmbedderUnavailable):
        await embedder.load()
    monkeypatch.setattr(local, "COOL_DOWN_SECONDS", 0)
    assert len(await embedder.embed(["hello"])) == 1


async def test_a_caller_who_gives_up_does_not_start_a_second_download(monkeypatch):
    load, released, attempts = local.load_encoder, threading.Event(), []
    monkeypatch.setattr(
        local, "load_encoder", lambda model: (attempts.append(model), released.wait(30), load(model))[2]
    )
    embedder = LocalEmbedder()
    for _ in range(3):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(embedder.embed(["hello"]), 0.01)
    released.set()
    await embedder.load()
    assert attempts == ["minilm"]


def test_a_cached_model_makes_no_request():
    locate("minilm")
    with socket.create_server(("127.0.0.1", 0)) as hub:
        result = embed_in_a_new_process(HF_ENDPOINT=f"http://127.0.0.1:{hub.getsockname()[1]}")
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert result.stdout == "(1, 384)\n"


def test_an_unreachable_hub_names_the_fix(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = embed_in_a_new_process(HF_ENDPOINT=endpoint, HF_HUB_CACHE=str(tmp_path))
    assert "EmbedderUnavailable: Could not download" in result.stderr
    assert "in a folder" in result.stderr
