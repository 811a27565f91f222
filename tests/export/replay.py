"""Replay an export's test vectors in a TFLite interpreter. As a script it uses tflite-runtime, without ecgedge."""

import json
import sys
from pathlib import Path

import numpy as np


def arrays(ports, values):
    return [np.array(values[port["name"]], port["dtype"]).reshape(port["shape"]) for port in ports]


def worst_difference(interpreter_class, folder):
    manifest, vectors = (json.loads((folder / name).read_text()) for name in ("manifest.json", "vectors.json"))
    differences = []
    for name, model in manifest["models"].items():
        interpreter = interpreter_class(str(folder / model["file"]))
        interpreter.allocate_tensors()
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        for detail, port in zip(inputs + outputs, model["inputs"] + model["outputs"], strict=True):
            assert detail["name"] == port["name"]
            assert detail["quantization"] == (port["scale"], port["zero_point"])
        for call in vectors["models"][name]:
            for detail, array in zip(inputs, arrays(model["inputs"], call["inputs"]), strict=True):
                interpreter.set_tensor(detail["index"], array)
            interpreter.invoke()
            for detail, array in zip(outputs, arrays(model["outputs"], call["outputs"]), strict=True):
                differences.append(np.abs(interpreter.get_tensor(detail["index"]).astype(int) - array).max())
    return max(differences)


if __name__ == "__main__":
    from tflite_runtime.interpreter import Interpreter

    print(worst_difference(Interpreter, Path(sys.argv[1])))
