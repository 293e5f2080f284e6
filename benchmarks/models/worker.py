"""One engine's side of the sweep: `worker.py ENGINE DEVICE`. Python 3.7 runs it too."""

import functools
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import tf1_models
from problems import Problem
from racing import import_tensorflow, serve, steady_seconds

CHECKED_STEPS = 4

# Each engine takes the device, and gives a function from a name and a problem to a training step.


def tailrace_engine(executor, _):
    """It compiles at once and from nothing, so the first call and the check are of that code."""
    os.environ["TAILRACE_EXECUTOR"] = executor
    import tailrace.v1 as tf

    return functools.partial(tf1_models.trainer, tf)


def tensorflow_engine(device, xla=False):
    tf = import_tensorflow(xla)
    if device == "gpu" and not tf.config.experimental.list_physical_devices("GPU"):
        sys.exit("This TensorFlow has no GPU: leave it out with --engines")
    if not tf.__version__.startswith("1."):
        from tensorflow.python.ops import rnn_cell_impl

        tf.nn.rnn_cell = rnn_cell_impl  # Keras 3 hides the cells, which TensorFlow still holds.
    return functools.partial(tf1_models.trainer, tf)


def jax_engine(_):
    import jax
    import jax_models

    jax.config.update("jax_default_matmul_precision", "highest")
    return jax_models.trainer


def torch_engine(device, is_compiled=False):
    import torch
    import torch_models

    torch.set_flush_denormal(True)  # As the others do.
    torch.backends.fp32_precision = "ieee"
    torch.backends.cudnn.benchmark = True
    device = "cuda" if device == "gpu" else "cpu"
    return functools.partial(torch_models.trainer, device=device, is_compiled=is_compiled)


ENGINES = {
    "tailrace": functools.partial(tailrace_engine, "native"),
    "tailrace-jax": functools.partial(tailrace_engine, "jax"),
    "jax": jax_engine,
    "torch": torch_engine,
    "torch-compile": functools.partial(torch_engine, is_compiled=True),
    "tensorflow": tensorflow_engine,
    "tensorflow-xla": functools.partial(tensorflow_engine, xla=True),
    "tensorflow-1.15": tensorflow_engine,
}


def main(engine, device, folder):
    os.environ["JAX_PLATFORMS"] = "cuda" if device == "gpu" else "cpu"
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # The engines share one GPU, and keep to float32 on it.
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TF_FORCE_GPU_ALLOW_GROWTH="true")
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    trainer = ENGINES[engine](device)

    @functools.lru_cache(maxsize=1)
    def prepare(name, size, seed):
        os.environ["TAILRACE_CACHE"] = tempfile.mkdtemp(dir=folder)
        problem = Problem(name, size, seed)
        step, start = trainer(name, problem), time.perf_counter()
        losses = [float(step(problem.quiet_batch()))]
        first_call = time.perf_counter() - start
        losses += [float(step(problem.quiet_batch())) for _ in range(CHECKED_STEPS - 1)]
        float(step())  # With the noise on, there may be more to compile.
        return step, {"first_call": first_call, "losses": losses}

    def measure(case):
        if case is None:  # Asks only whether the imports are over.
            return None
        step, facts = prepare(*case["model"])

        def train(steps):
            for _ in range(steps):
                loss = float(step()) if case["reads_losses"] else step()
            float(loss)  # Waits for the device.

        return {"seconds": steady_seconds(train, case["seconds"]), **facts}

    serve(measure)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*sys.argv[1:], folder)
