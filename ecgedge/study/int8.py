"""A reference network as an int8 ONNX file, by ONNX Runtime's own quantizer."""

import logging
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from torch import nn

_INPUT = "inputs"
_WEIGHTED = ["Conv", "Gemm", "MatMul"]


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, inputs: np.ndarray) -> None:
        self._batches = iter(inputs[:, None])  # their histograms need batches of one size

    def get_next(self) -> dict[str, np.ndarray] | None:
        return None if (batch := next(self._batches, None)) is None else {_INPUT: batch}


def int8_onnx(network: nn.Module, inputs: np.ndarray, calibrated: bool) -> bytes:
    """Activations take their ranges from `inputs` if `calibrated`, and otherwise from each call."""
    # The exporter and the quantizer give advice about themselves, which a user cannot act on.
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), redirect_stdout(None):
            exact, rounded = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            ports = {_INPUT: {0: "batch"}, "probabilities": {0: "batch"}}
            # The newer exporter takes several seconds a model, and unrolls an LSTM.
            torch.onnx.export(
                network,
                (torch.from_numpy(inputs[:1]),),
                exact,
                input_names=[_INPUT],
                output_names=["probabilities"],
                dynamic_axes=ports,
                opset_version=17,
                dynamo=False,
            )
            # Seven-bit weights cannot overflow on a processor without VNNI.
            options = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
            if calibrated:
                quantization.quantize_static(
                    exact,
                    rounded,
                    _Examples(inputs),
                    op_types_to_quantize=_WEIGHTED,
                    activation_type=quantization.QuantType.QUInt8,
                    # By the extremes, one artefact would take most of the range.
                    calibrate_method=quantization.CalibrationMethod.Percentile,
                    extra_options={"CalibPercentile": 99.99},
                    **options,
                )
            else:
                quantization.quantize_dynamic(exact, rounded, op_types_to_quantize=[*_WEIGHTED, "LSTM"], **options)
            return rounded.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
