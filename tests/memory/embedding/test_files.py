"""Which files the multilingual preset gets, from a stand-in for Hugging Face."""

import asyncio
import os
import sys
from hashlib import sha256
from pathlib import PurePath

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

QUANTIZED, SAFETENSORS = "model_quint8_avx2.onnx", "model.safetensors"
LOCATE = """
import sys
if sys.argv[1] == "False":
    sys.modules["onnxruntime"] = None
from remembot_memory.embedding.files import locate
print(locate("multilingual").weights.name)
"""


class Hub:
    def __init__(self, cache):
        self.cache, self.url, self.refusals, self.downloads = cache, "", {}, []

    async def serve(self, request):
        name = PurePath(request.path).name
        if status := self.refusals.get(name):
            return web.Response(status=status)
        self.downloads += [name] * (request.method == "GET" and "/resolve/" in request.path)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": sha256(name.encode()).hexdigest()}
        return web.Response(body=name.encode(), headers=headers)

    async def weights(self, *, onnxruntime=True):
        """What a new process prints when it looks for the model. Its hub is this one."""
        self.downloads.clear()
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        variables |= {"HF_ENDPOINT": self.url, "HF_HUB_CACHE": str(self.cache), "HF_HUB_DISABLE_TELEMETRY": "1"}
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", LOCATE, str(onnxruntime), env=variables, **pipes
        )
        printed, errors = await process.communicate()
        return (printed or errors).decode().strip()


@pytest.fixture
async def hub(tmp_path):
    hub, app = Hub(tmp_path / "cache"), web.Application()
    app.router.add_get("/{path:.*}", hub.serve)
    async with TestServer(app) as server:
        hub.url = f"http://127.0.0.1:{server.port}"
        yield hub


async def test_only_the_quantized_file_and_its_tokenizer_are_downloaded_even_without_onnxruntime(hub):
    assert await hub.weights(onnxruntime=False) == QUANTIZED
    assert hub.downloads == ["tokenizer.json", QUANTIZED]


async def test_safetensors_serve_until_the_quantized_file_can_be_had_and_would_be_faster(hub):
    pytest.importorskip("onnxruntime")
    hub.refusals = {QUANTIZED: 404}
    assert await hub.weights() == SAFETENSORS
    hub.refusals = {QUANTIZED: 403}
    assert (await hub.weights(), hub.downloads) == (SAFETENSORS, [])
    hub.refusals = {}
    assert (await hub.weights(onnxruntime=False), hub.downloads) == (SAFETENSORS, [])
    assert (await hub.weights(), hub.downloads) == (QUANTIZED, [QUANTIZED])


async def test_a_refused_download_names_the_fix_and_does_not_start_the_larger_one(hub):
    hub.refusals = {QUANTIZED: 403}
    assert f"put tokenizer.json and onnx/{QUANTIZED} in a folder" in await hub.weights()
    assert hub.downloads == []
