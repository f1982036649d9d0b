import json
import math

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save_file

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.search.embedding.calibration import calibrated
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.search.embedding.encoder import LocalEncoder
from ctx_runtime.search.embedding.prepare import prepare

WORDS = ["[UNK]", "alpha", "beta", "gamma", "delta"]
WIDTH, HEADS = 32, 4


@pytest.fixture
def source(tmp_path):
    """A one-layer BERT with random weights."""
    random = np.random.default_rng(0)
    shapes = {
        "embeddings.word_embeddings.weight": (len(WORDS), WIDTH),
        "embeddings.position_embeddings.weight": (16, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    layer = "encoder.layer.0"
    denses = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    for name in (*denses, "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}.{name}.weight": (WIDTH, WIDTH), f"{layer}.{name}.bias": (WIDTH,)}
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": (WIDTH,), f"{name}.LayerNorm.bias": (WIDTH,)}
    weights = {
        name: random.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    folder = tmp_path / "source"
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")
    config = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": HEADS}
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "bert", "max_position_embeddings": 16})
    )
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    pieces = {"type": "WordPiece", "unk_token": "[UNK]", "vocab": vocabulary}
    pieces |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": pieces,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def load(source):
    target = source.with_name("target")
    target.mkdir()
    return LocalEncoder(prepare("tiny", source, target), target)


def reference_vector(weights, ids):
    def dense(x, name):
        return x @ weights[f"encoder.layer.0.{name}.weight"].T + weights[f"encoder.layer.0.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word, place, kind = (
        weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    )
    x = norm(word[ids] + place[: len(ids)] + kind[0], "embeddings")
    q, k, v = (
        dense(x, f"attention.self.{name}").reshape(len(ids), HEADS, -1).swapaxes(0, 1)
        for name in ("query", "key", "value")
    )
    attention = np.exp(q @ k.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS))
    mixed = (attention / attention.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(len(ids), -1)
    x = norm(x + dense(mixed, "attention.output.dense"), "encoder.layer.0.attention.output")
    wide = dense(x, "intermediate.dense")
    wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    pooled = norm(x + dense(wide, "output.dense"), "encoder.layer.0.output").mean(0)
    return pooled / np.linalg.norm(pooled)


def test_the_quantised_graph_computes_what_the_weights_say(source):
    (vector,) = load(source).encode(["gamma alpha delta alpha"], queries=False)
    assert vector @ reference_vector(load_file(source / "model.safetensors"), [3, 1, 4, 1]) > 0.999


def test_a_query_longer_than_the_model_keeps_its_end(source):
    one, other = load(source).encode(
        [f"{'alpha ' * 30}{end} delta" for end in ("beta", "gamma")], queries=True
    )
    assert one @ other < 0.9999


def test_an_exported_onnx_graph_is_run_as_it_is(source):
    (source / "model.safetensors").unlink()
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "n"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, "n", 5])],
        [numpy_helper.from_array(np.eye(5, dtype=np.float32), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, source / "model.onnx")
    assert load(source).encode(["beta"], queries=False).tolist() == [[0, 0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("model.safetensors", None, "neither model.onnx"),
        ("model.safetensors", b"torn", "cannot be read"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("config.json", b"{", "not JSON"),
        ("config.json", b'{"model_type": "bert"}', "lacks 'num_hidden_layers'"),
    ],
)
def test_a_faulty_model_folder_is_refused_by_its_fault(source, file, content, said):
    (source / file).unlink()
    if content:
        (source / file).write_bytes(content)
    with pytest.raises(InvalidRequest, match=said):
        load(source)


def test_a_model_that_finds_everything_alike_is_refused():
    class Constant:
        def encode(self, texts, *, queries):
            return np.full((len(texts), 4), 0.5, np.float32)

    with pytest.raises(InvalidRequest, match="cannot tell related"):
        calibrated(ModelCard(id="x", name="constant"), Constant())
