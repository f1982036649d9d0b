"""Turn a model folder in the layout of Sentence Transformers into the files that the encoder runs.

Weights that `graph` can convert are preferred to an exported ONNX file, because the result needs less
memory. Any other model must bring its own export, which is copied as it is.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.search.embedding import graph
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.search.embedding.encoder import GRAPH, SENTENCEPIECE, TOKENIZER, WORDS

_WEIGHTS = "model.safetensors"
_EXPORTED_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
CONFIG = "config.json"
_POOLING = "1_Pooling/config.json"
_PROMPTS = "config_sentence_transformers.json"


def needed_files(offered: list[str], config: dict[str, Any]) -> list[str]:
    """The files that `prepare` reads: the weights, the tokenizer, then any optional settings.

    Raises InvalidRequest if `offered` lacks usable weights or a tokenizer.
    """
    convertible = (
        _WEIGHTS in offered
        and config.get("model_type") in graph.ARCHITECTURES
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
    weights = _WEIGHTS if convertible else next((name for name in _EXPORTED_GRAPHS if name in offered), None)
    if weights is None:
        raise InvalidRequest(
            f"the model has neither model.onnx nor the {_WEIGHTS} of a BERT, RoBERTa or XLM-R encoder"
        )
    # The sizes of XLM-R's vocabulary, the only one for which the encoder can map SentencePiece's ids.
    is_xlm = SENTENCEPIECE in offered and config.get("vocab_size") in (250_002, 250_037)
    if not is_xlm and TOKENIZER not in offered:
        raise InvalidRequest(f"the model has no {TOKENIZER}")
    extras = [name for name in (_POOLING, _PROMPTS) if name in offered]
    return [weights, SENTENCEPIECE if is_xlm else TOKENIZER, *extras]


def read_config(file: Path) -> dict[str, Any]:
    try:
        config = json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise InvalidRequest(f"{file} is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise InvalidRequest(f"{file} must hold a JSON object")
    return config


def prepare(name: str, source: Path, target: Path) -> ModelCard:
    """Fill the empty folder `target`, and return a card that has yet to be calibrated."""
    config = read_config(source / CONFIG)
    offered = [file.relative_to(source).as_posix() for depth in ("*", "*/*") for file in source.glob(depth)]
    weights, tokenizer, *_ = needed_files(offered, config)
    if weights == _WEIGHTS:
        try:
            graph.convert(source / weights, config, target / GRAPH, target / WORDS)
        except KeyError as error:
            raise InvalidRequest(f"the model {name} lacks {error}") from None
        except SafetensorError as error:
            raise InvalidRequest(f"the {_WEIGHTS} of {name} cannot be read: {error}") from None
    else:
        shutil.copyfile(source / weights, target / GRAPH)
    shutil.copyfile(source / tokenizer, target / tokenizer)
    prompts = read_config(source / _PROMPTS).get("prompts") or {}
    if not prompts and "e5-" in name.lower():
        # This family was trained with prefixes that its files do not declare.
        prompts = {"query": "query: ", "passage": "passage: "}
    first = bool(read_config(source / _POOLING).get("pooling_mode_cls_token"))
    digest = hashlib.sha256(json.dumps([prompts, first]).encode())
    for file in sorted(target.iterdir()):
        with file.open("rb") as opened:
            digest.update(hashlib.file_digest(opened, "sha256").digest())
    return ModelCard(
        id=digest.hexdigest()[:16],
        name=name,
        pooling="first" if first else "mean",
        query_prefix=prompts.get("query", ""),
        text_prefix=prompts.get("document", prompts.get("passage", "")),
        longest=min(256, config.get("max_position_embeddings", 512) - 2),
    )
