"""ONNX Runtime on the model that kerf exports. It is told the sizes, so that it can optimise for them."""

import numpy as np
import onnxruntime
from inputs import Case, Setup
from timing import Work


def infer(case: Case, setup: Setup) -> Work:
    file = setup.out / "model.onnx"
    setup.kerf("export", setup.out / "model", "--out", file)  # kerf_surface left it there
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setup.threads
    for name, size in {"batch": case.batch, "height": case.size[0], "width": case.size[1]}.items():
        options.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    images = np.random.default_rng(0).uniform(0, 255, (case.batch, case.channels, *case.size)).astype(np.float32)
    return lambda: session.run(None, {"image": images})
