"""A small ONNX speaker model with the interface and metadata of the published ones."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BAND_COUNT, EMBEDDING_LENGTH = 80, 32


def write_speaker_model(path, seed=0):
    """Write a model that projects each filterbank band's variance over time, and return `path`."""
    projection = np.random.default_rng(seed).standard_normal((BAND_COUNT, EMBEDDING_LENGTH))
    projection -= projection.mean(axis=0)
    graph = helper.make_graph(
        [
            helper.make_node("Mul", ["x", "x"], ["square"]),
            helper.make_node("ReduceMean", ["square"], ["variance"], axes=[1], keepdims=0),
            helper.make_node("MatMul", ["variance", "projection"], ["embedding"]),
        ],
        "speaker_model",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", "T", BAND_COUNT])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["N", EMBEDDING_LENGTH])],
        [numpy_helper.from_array(projection.astype(np.float32), "projection")],
    )
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    metadata = {
        "framework": "3d-speaker",
        "language": "none",
        "sample_rate": "16000",
        "output_dim": str(EMBEDDING_LENGTH),
        "normalize_samples": "1",
        "feature_normalize_type": "global-mean",
    }
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path
