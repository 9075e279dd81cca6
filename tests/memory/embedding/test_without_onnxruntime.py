from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from remembot_memory import Memory
from remembot_memory.embedding import bert, files
from remembot_memory.embedding.files import PRESETS, ModelFiles, locate
from remembot_memory.embedding.local import Encoder, LocalEmbedder
from remembot_memory.records.errors import EmbedderUnavailable
from tests.memory.embedding.test_local import copy_model

TEXTS = ["hello", "We adopted a kitten last week", "Кошка спит 🙂", "The budget was read line by line. " * 20]


@pytest.fixture
def uninstall(monkeypatch):
    return lambda: monkeypatch.setattr(files, "find_spec", lambda name: None)


def test_numpy_gives_the_vectors_that_onnxruntime_gives(uninstall):
    pytest.importorskip("onnxruntime")
    usual = Encoder(locate("minilm"))
    uninstall()
    in_numpy = Encoder(locate("minilm"))
    assert min(usual.encode(text) @ in_numpy.encode(text) for text in TEXTS) > 0.995
    assert in_numpy.encode("hello").dtype == np.float32


@pytest.mark.downloads
def test_the_quantized_multilingual_model_gives_the_vectors_of_its_safetensors_in_either_runtime(uninstall):
    pytest.importorskip("onnxruntime")
    quantized, whole = locate("multilingual"), PRESETS["multilingual"].unquantized
    if quantized.weights.suffix != ".onnx":
        pytest.skip("this hub does not serve the quantized file")
    tokenizer, _, weights = (Path(hf_hub_download(whole.repository, name)) for name in whole.files)

    def vectors(model):
        return np.array(list(map(Encoder(model).encode, TEXTS)))

    stored, usual = vectors(ModelFiles(tokenizer, weights, whole.window)), vectors(quantized)
    uninstall()
    for new in (usual, vectors(quantized)):
        assert (stored * new).sum(axis=1).min() > 0.97


async def test_the_library_still_recalls_by_meaning(uninstall, tmp_path, location):
    uninstall()
    copy_model(tmp_path / "model")
    async with Memory.open(location, embedder=str(tmp_path / "model")) as memory:
        ana = memory.view("telegram:7")
        for fact in ("The invoice is overdue", "The lab uses zebrafish as the model organism"):
            await ana.remember(fact)
        await memory.settle()
        [best] = await ana.recall("which animal is the experiment on?", k=1)
    assert "zebrafish" in best.text


async def test_another_onnx_model_is_not_guessed_at_and_the_fix_is_named(uninstall, tmp_path, monkeypatch):
    uninstall()
    copy_model(tmp_path / "model")
    monkeypatch.setattr(bert, "MINILM_VOCABULARIES", [(250_002, 384)])
    with pytest.raises(EmbedderUnavailable, match=r"needs onnxruntime.*onnx extra"):
        await LocalEmbedder(str(tmp_path / "model")).load()
