import numpy as np
import pytest

from remembot.app.embedder import create_embedder
from remembot.settings.schema import ModelSettings
from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.records.errors import EmbedderUnavailable
from tests.standins.model import Fault


@pytest.fixture
async def embedder(request, model, clock):
    table = {"base_url": model.url, "api_key": model.key}
    settings = ModelSettings(embedder="qwen", providers={"qwen": table}, model_timeout=getattr(request, "param", None))
    embedder = create_embedder(settings, clock)
    yield embedder
    await embedder.aclose()


def test_the_default_embedder_is_local_and_none_is_none():
    assert isinstance(create_embedder(ModelSettings()), LocalEmbedder)
    assert create_embedder(ModelSettings(embedder="none")) is None


async def test_vectors_come_back_in_order_at_unit_length_in_batches_the_server_takes(embedder, model):
    texts = [f"word{n}" for n in range(22)] + [" "]
    vectors = await embedder.embed(texts)
    assert [len(request["input"]) for request in model.embedding_requests] == [10, 10, 3]
    assert (vectors.shape, vectors.dtype) == ((23, 1024), np.float32)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.array_equal(vectors[12], (await embedder.embed(["word12"]))[0])


@pytest.mark.parametrize("fault", [Fault.SERVER_ERROR, Fault.ERROR_IN_200, Fault.NOT_JSON, Fault.BAD_KEY])
async def test_a_failing_server_makes_the_embedder_unavailable(embedder, model, fault):
    model.embedding_fault = fault
    with pytest.raises(EmbedderUnavailable):
        await embedder.embed(["cat"])


@pytest.mark.parametrize("embedder", [0.05], indirect=True)
async def test_a_silent_server_is_not_waited_for_on_every_message(embedder, model, clock, caplog):
    model.embedding_fault = Fault.TIMEOUT
    for seconds, waits in ((0, 1), (1, 1), (30, 2)):
        clock.advance(seconds=seconds)
        with pytest.raises(EmbedderUnavailable):
            await embedder.embed(["cat"])
        assert caplog.text.count("nothing came") == waits
