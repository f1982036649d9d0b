"""Turn text into vectors with a local model, on ONNX Runtime.

Two kinds of graph are run, told apart by their inputs. An exported one takes token ids. One built by `graph`
takes `words`, the tokens' vectors, which are looked up here in a table on disk.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ctx_runtime.search.embedding.card import ModelCard

Vectors = NDArray[np.float32]

GRAPH = "encoder.onnx"
WORDS = "words.int8"
SENTENCEPIECE = "sentencepiece.bpe.model"
TOKENIZER = "tokenizer.json"
# In tokens. A hook waits for the query's vector, and the time grows with its length.
_LONGEST_QUERY = 96


class Encoder(Protocol):
    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        """One unit vector for each text. Safe to call from several threads.

        `queries` tells search queries from stored texts, which some models expect to be prefixed differently.
        """


def word_row(width: int) -> np.dtype[np.void]:
    """One row of the word table on disk: the token's vector is `values * scale`."""
    return np.dtype([("scale", "<f4"), ("values", "i1", (width,))])


def unit_length(vectors: Vectors) -> Vectors:
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return np.asarray(vectors / lengths, np.float32)


class LocalEncoder:
    def __init__(self, card: ModelCard, folder: Path) -> None:
        # ONNX Runtime would otherwise send telemetry.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One thread: the user's editor and compiler need the others.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._card = card
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        self._inputs = {given.name: given.shape for given in self._session.get_inputs()}
        self._words = folder / WORDS
        self._tokenize = _tokenizer(folder)

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        # One at a time: no work goes to padding, and dynamic quantisation cannot make a vector depend on the
        # other texts of its batch.
        return unit_length(np.stack([self._vector(text, queries) for text in texts]))

    def _vector(self, text: str, query: bool) -> Vectors:
        card = self._card
        ids = self._tokenize((card.query_prefix if query else card.text_prefix) + text[: 16 * card.longest])
        longest = min(card.longest, _LONGEST_QUERY) if query else card.longest
        if len(ids) > longest:
            # A long prompt has its request at the start or the end, so it loses its middle. A stored text
            # keeps its start and the closing token.
            tail = longest // 2 if query else 1
            ids = ids[: longest - tail] + ids[-tail:]
        states: Vectors = self._session.run(None, self._feed(ids))[0][0].astype(np.float32)
        if states.ndim == 1:
            # The graph has pooled them itself.
            return states
        pooled: Vectors = states[0] if card.pooling == "first" else states.mean(axis=0)
        return pooled

    def _feed(self, ids: list[int]) -> dict[str, NDArray[np.generic]]:
        if "words" not in self._inputs:
            tokens = np.array([ids], np.int64)
            standard = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
            return {name: standard[name] for name in self._inputs}
        # Rows are read, not memory-mapped: mapped pages count as resident, and Windows cannot delete a
        # mapped file.
        row, pieces = word_row(self._inputs["words"][-1]), []
        with self._words.open("rb", buffering=0) as table:
            for token in ids:
                table.seek(token * row.itemsize)
                pieces.append(table.read(row.itemsize))
        rows = np.frombuffer(b"".join(pieces), row)
        return {"words": (rows["values"] * rows["scale"][:, None])[None]}


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    if (folder / SENTENCEPIECE).exists():
        import sentencepiece

        # It gives the ids of tokenizer.json in a third of the memory. XLM-R numbers each piece one higher,
        # and has its own ids for the start (0), the end (2) and an unknown piece (3).
        pieces = sentencepiece.SentencePieceProcessor(model_proto=(folder / SENTENCEPIECE).read_bytes())
        return lambda text: [0, *(piece + 1 if piece else 3 for piece in pieces.encode(text)), 2]
    import tokenizers

    editable = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
    editable.padding = editable.truncation = None
    compiled = editable.compile()
    return lambda text: list(compiled.encode(text).ids)
