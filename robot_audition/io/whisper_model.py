"""Whisper models for faster-whisper, which reads CTranslate2's format.

A model in the Transformers format, as OpenAI publishes it, is converted once and cached.
CTranslate2's own converter would need PyTorch.
"""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import snapshot_download
from huggingface_hub.utils import disable_progress_bars
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import create_temporary_directory
from robot_audition.kernels.cache import get_cache_directory

CONVERTED_FILENAME, WEIGHTS_FILENAME = "model.bin", "model.safetensors"
COPIED_FILENAMES = ("tokenizer.json", "preprocessor_config.json")
SOURCE_FILENAMES = (WEIGHTS_FILENAME, "config.json", "generation_config.json", *COPIED_FILENAMES)
TIMESTAMP_STEP_S = 0.02


def get_model_directory(name_or_directory: str) -> Path:
    """Return a directory in CTranslate2's format, after any download and conversion."""
    directory = Path(name_or_directory).expanduser()
    if not directory.is_dir():
        directory = _download_model(name_or_directory)
    if (directory / CONVERTED_FILENAME).exists():
        return directory
    if missing := [name for name in SOURCE_FILENAMES if not (directory / name).exists()]:
        raise InputError(
            f"Whisper model {name_or_directory!r} has neither {CONVERTED_FILENAME} nor "
            f"{', '.join(missing)}: expected the faster-whisper or the Transformers format"
        )
    weights = (directory / WEIGHTS_FILENAME).resolve()
    key = hashlib.sha256(os.fsencode(f"{weights}:{weights.stat().st_mtime_ns}")).hexdigest()[:16]
    converted = get_cache_directory().parent / "whisper" / key
    with create_temporary_directory(converted.parent, key, wait=True) as temporary_directory:
        if not converted.exists():
            try:
                _convert_model(directory, temporary_directory)
            except (KeyError, TypeError, ValueError, SafetensorError) as error:
                raise InputError(
                    f"Cannot convert {name_or_directory!r} ({type(error).__name__}: {error}): "
                    "expected a Whisper model with float32 or float16 weights"
                ) from None
            temporary_directory.replace(converted)
    return converted


def _download_model(name: str) -> Path:
    if not sys.stderr.isatty():
        disable_progress_bars()
    repository = name if "/" in name else f"openai/whisper-{name}"
    patterns = [CONVERTED_FILENAME, "vocabulary.*", *SOURCE_FILENAMES]
    try:  # one file is nearly all of the size, so parallel connections gain nothing
        return Path(snapshot_download(repository, allow_patterns=patterns, max_workers=1))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Whisper model {name!r} is not a directory, and cannot be downloaded from Hugging "
            f"Face ({type(error).__name__}): check the name, such as openai/whisper-base, and "
            "connect to the internet once"
        ) from None


def _convert_model(source_directory: Path, output_directory: Path) -> None:
    config, generation = (
        json.loads((source_directory / name).read_bytes())
        for name in ("config.json", "generation_config.json")
    )
    weights = load_file(source_directory / WEIGHTS_FILENAME)
    spec = WhisperSpec(
        *(config[f"{a}_{b}"] for a in ("encoder", "decoder") for b in ("layers", "attention_heads"))
    )
    for name in ("conv1", "conv2"):
        _set_linear(getattr(spec.encoder, name), weights, f"model.encoder.{name}")
    spec.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = spec.decoder.embeddings.weight
    _set_stack(spec.encoder, weights, "model.encoder")
    _set_stack(spec.decoder, weights, "model.decoder")

    token_ids = Tokenizer.from_file(str(source_directory / "tokenizer.json")).get_vocab()
    tokens = sorted(token_ids, key=token_ids.__getitem__)
    timestamps = range(config["vocab_size"] - len(tokens))  # older tokenizers leave them out
    spec.register_vocabulary(tokens + [f"<|{k * TIMESTAMP_STEP_S:.2f}|>" for k in timestamps])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(output_directory))
    for name in COPIED_FILENAMES:
        shutil.copyfile(source_directory / name, output_directory / name)


def _set_stack(stack: Any, weights: dict[str, np.ndarray], prefix: str) -> None:
    stack.position_encodings.encodings = weights[f"{prefix}.embed_positions.weight"]
    _set_layer_norm(stack.layer_norm, weights, f"{prefix}.layer_norm")
    for index, layer in enumerate(stack.layer):
        name = f"{prefix}.layers.{index}"
        _set_attention(layer.self_attention, weights, f"{name}.self_attn", ("qkv",))
        if prefix.endswith("decoder"):
            _set_attention(layer.attention, weights, f"{name}.encoder_attn", ("q", "kv"))
        _set_linear(layer.ffn.linear_0, weights, f"{name}.fc1")
        _set_linear(layer.ffn.linear_1, weights, f"{name}.fc2")
        _set_layer_norm(layer.ffn.layer_norm, weights, f"{name}.final_layer_norm")


def _set_attention(
    attention: Any, weights: dict[str, np.ndarray], name: str, fused_groups: tuple[str, ...]
) -> None:
    for linear, group in zip(attention.linear[:-1], fused_groups, strict=True):
        _set_linear(linear, weights, *(f"{name}.{projection}_proj" for projection in group))
    _set_linear(attention.linear[-1], weights, f"{name}.out_proj")
    _set_layer_norm(attention.layer_norm, weights, f"{name}_layer_norm")


def _set_linear(linear: Any, weights: dict[str, np.ndarray], *names: str) -> None:
    """Stack the named layers along their outputs. A missing bias is zero."""
    matrices = {name: weights[f"{name}.weight"] for name in names}
    linear.weight = np.concatenate(list(matrices.values()))
    linear.bias = np.concatenate(
        [weights.get(f"{name}.bias", np.zeros(len(m), m.dtype)) for name, m in matrices.items()]
    )


def _set_layer_norm(layer_norm: Any, weights: dict[str, np.ndarray], name: str) -> None:
    layer_norm.gamma, layer_norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
