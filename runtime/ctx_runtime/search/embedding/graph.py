"""Build an int8 ONNX graph from the safetensors weights of a BERT-like encoder, without torch.

An exported ONNX file would spare this module, and `prepare` uses one for other architectures. For these it
does not do, for two reasons:

- Many model folders and hub mirrors have safetensors weights only.
- An export holds the word table, nine tenths of a multilingual model, and ONNX Runtime loads all of it. This
  graph takes word vectors as its input, so the table stays on disk and only the rows of a text are read.
  An encoder for the default model is resident in 127 MB this way. With the table inside the same graph it
  takes 223 MB in int8 and 511 MB in float32, where the budget of the whole service is 350 MB.

The bytes written here go into the model's id. Changing them makes the next `ctx model install` embed every
record again. docs/recall.md has the full comparison.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from ctx_runtime.search.embedding.encoder import word_row

ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
_WORDS = "embeddings.word_embeddings.weight"
_RUNTIME_OPERATORS = "com.microsoft"


def convert(weights: Path, config: dict[str, Any], graph_file: Path, words_file: Path) -> None:
    """Write the graph and the word table. Raises KeyError if a weight is absent."""
    with safe_open(weights, framework="numpy") as tensors:
        names = tensors.keys()
        prefix = next((name.removesuffix(_WORDS) for name in names if name.endswith(_WORDS)), "")
        builder = _GraphBuilder(
            {
                name.removeprefix(prefix): tensors.get_tensor(name)
                for name in names
                if not name.endswith((_WORDS, "_ids"))
            },
            config,
        )
        onnx.save(builder.model(), graph_file)
        _write_words(tensors.get_slice(prefix + _WORDS), words_file)


def _write_words(table: Any, file: Path) -> None:
    """Quantise the table a block at a time, since in floats it can take 400 MB."""
    count, width = table.get_shape()
    with file.open("wb") as out:
        for start in range(0, count, 8192):
            block = table[start : min(start + 8192, count)].astype(np.float32)
            rows = np.empty(len(block), word_row(width))
            rows["scale"] = np.maximum(np.abs(block).max(axis=1), 1e-9) / 127
            rows["values"] = np.rint(block / rows["scale"][:, None])
            out.write(rows.tobytes())


class _GraphBuilder:
    """Collects nodes and constants. Methods that add a node return the name of its output."""

    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        shape: list[int | str] = [1, "tokens", self._config["hidden_size"]]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("words", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(states, TensorProto.FLOAT, shape)],
            self._constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _embeddings(self) -> str:
        # RoBERTa numbers its positions from just after the padding token.
        first = 0 if self._config["model_type"] == "bert" else self._config.get("pad_token_id", 1) + 1
        positions = self._weight("embeddings.position_embeddings.weight")[first:]
        table = self._constant(positions + self._weight("embeddings.token_type_embeddings.weight")[0])
        length = self._node("Shape", "words", start=1, end=2)
        used = self._node("Slice", table, self._constant(np.zeros(1, np.int64)), length)
        return self._normalised_sum("words", used, "embeddings")

    def _layer(self, states: str, name: str) -> str:
        attended = self._node(
            "MultiHeadAttention",
            *(self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")),
            domain=_RUNTIME_OPERATORS,
            num_heads=self._config["num_attention_heads"],
        )
        mixed = self._dense(attended, f"{name}.attention.output.dense")
        states = self._normalised_sum(states, mixed, f"{name}.attention.output")
        wide = self._node(
            "Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_RUNTIME_OPERATORS
        )
        return self._normalised_sum(states, self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, states: str, name: str) -> str:
        matrix = self._weight(f"{name}.weight").T
        # Seven bits: with eight, processors that lack VNNI overflow while they add products.
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / 63
        return self._node(
            "DynamicQuantizeMatMul",
            states,
            self._constant(np.rint(matrix / scale).astype(np.int8)),
            self._constant(scale),
            "",
            self._constant(self._weight(f"{name}.bias")),
            domain=_RUNTIME_OPERATORS,
        )

    def _normalised_sum(self, one: str, other: str, name: str) -> str:
        return self._node(
            "LayerNormalization",
            self._node("Add", one, other),
            self._constant(self._weight(f"{name}.LayerNorm.weight")),
            self._constant(self._weight(f"{name}.LayerNorm.bias")),
            epsilon=float(self._config.get("layer_norm_eps", 1e-12)),
        )

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name
