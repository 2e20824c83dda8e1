"""Rewrites a Flan-T5 checkpoint for CTranslate2, whose own converter would need torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerSpec
from numpy.typing import NDArray
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor

Weights = Callable[[str], NDArray[np.float32]]


def convert(source: Path, target: Path, compute_type: str) -> None:
    """Write the model in `source` into the existing folder `target`."""
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    if (config.get("model_type"), config.get("feed_forward_proj")) != ("t5", "gated-gelu"):
        raise ValueError("it is not a Flan-T5 model")
    spec = TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    with safe_open(source / "model.safetensors", framework="numpy") as tensors:

        def weights(name: str) -> NDArray[np.float32]:
            return tensors.get_tensor(f"{name}.weight").astype(np.float32, copy=False)

        distance = config.get("relative_attention_max_distance", 128)
        _fill_stack(spec.encoder, "encoder", weights, distance)
        _fill_stack(spec.decoder, "decoder", weights, distance)
        spec.encoder.embeddings[0].weight = weights("shared")
        spec.decoder.embeddings.weight = weights("shared")
        spec.decoder.projection.weight = weights("lm_head")

    tokenizer = SentencePieceProcessor(str(source / "spiece.model"))
    pieces = [tokenizer.id_to_piece(index) for index in range(tokenizer.get_piece_size())]
    pieces += [f"<unused_{index}>" for index in range(len(pieces), config["vocab_size"])]
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.config.layer_norm_epsilon = config["layer_norm_epsilon"]
    spec.validate()
    spec.optimize(quantization=compute_type)
    spec.save(str(target))


def _fill_stack(stack: Any, name: str, weights: Weights, distance: int) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights(f"{name}.final_layer_norm")
    # Only the first layer stores the position bias; the others share it.
    bias = weights(f"{name}.block.0.layer.0.SelfAttention.relative_attention_bias")
    for index, layer in enumerate(stack.layer):
        block = f"{name}.block.{index}.layer"
        _fill_attention(layer.self_attention, f"{block}.0", "SelfAttention", weights)
        layer.self_attention.relative_attention_bias = bias
        layer.self_attention.relative_attention_max_distance = np.int32(distance)
        if name == "decoder":
            _fill_attention(layer.attention, f"{block}.1", "EncDecAttention", weights)
        dense = f"{block}.{2 if name == 'decoder' else 1}"
        layer.ffn.layer_norm.gamma = weights(f"{dense}.layer_norm")
        layer.ffn.linear_0.weight = weights(f"{dense}.DenseReluDense.wi_0")
        layer.ffn.linear_0_noact.weight = weights(f"{dense}.DenseReluDense.wi_1")
        layer.ffn.linear_1.weight = weights(f"{dense}.DenseReluDense.wo")


def _fill_attention(attention: Any, layer: str, kind: str, weights: Weights) -> None:
    attention.queries_scale = 1.0
    attention.layer_norm.gamma = weights(f"{layer}.layer_norm")
    fused = ("qkv", "o") if kind == "SelfAttention" else ("q", "kv", "o")
    for linear, parts in zip(attention.linear, fused, strict=True):
        linear.weight = np.concatenate([weights(f"{layer}.{kind}.{part}") for part in parts])
