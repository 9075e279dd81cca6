"""Make the multilingual embedder's quantized ONNX file, for a machine whose hub serves only its safetensors.

    export ORT_DISABLE_TELEMETRY=1
    uv run --no-project --with onnx,onnxruntime,safetensors,huggingface-hub benchmarks/languages/export.py FOLDER

The default embedder is the same network with half the layers. So its graph is doubled, filled with these weights, and
quantized with the settings that the publisher's file was made with, which are Optimum's `avx2`.
"""

import argparse
import re
import shutil
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.numpy import load_file

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEMPLATE, TEMPLATE_LAYERS = "Xenova/all-MiniLM-L6-v2", 6
FIRST, MIDDLE, LAST = "/embeddings/LayerNorm/Add_1_output_0", "middle_hidden_state", "last_hidden_state"


def later(name):
    moved = re.sub(r"(?<=layer\.)\d+", lambda number: str(int(number[0]) + TEMPLATE_LAYERS), name)
    return moved if moved != name else f"{name}_later"


def double_the_layers(graph):
    layers = [node for node in graph.node if node.name.startswith("/encoder/")]
    weights = [tensor.name for tensor in graph.initializer if tensor.name.startswith(("encoder.", "onnx::MatMul"))]
    names = {name: later(name) for name in (*weights, *(output for node in layers for output in node.output))}
    names |= {FIRST: MIDDLE, LAST: LAST}
    for node in layers:
        copy = graph.node.add()
        copy.CopyFrom(node)
        copy.name = later(node.name)
        copy.input[:] = [names.get(name, name) for name in node.input]
        copy.output[:] = [names[name] for name in node.output]
        node.output[:] = [MIDDLE if name == LAST else name for name in node.output]


def fill(graph, tensors):
    """Replace the graph's weights. ONNX names a matrix only in the node that multiplies by it."""
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        for name in node.input:
            if name.startswith("onnx::MatMul"):
                weights[name] = tensors[".".join([*node.name.split("/")[1:-1], "weight"])].T
            elif name in tensors:
                weights[name] = tensors[name]
    del graph.initializer[:], graph.value_info[:]
    graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in weights.items())


def main(folder):
    model = onnx.load(hf_hub_download(TEMPLATE, "onnx/model.onnx"))
    double_the_layers(model.graph)
    fill(model.graph, load_file(hf_hub_download(MODEL, "model.safetensors")))
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(MODEL, "tokenizer.json"), folder / "tokenizer.json")
    quantize_dynamic(
        model,
        folder / "model_quint8_avx2.onnx",
        per_channel=True,
        weight_type=QuantType.QUInt8,
        extra_options={"WeightSymmetric": True},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
