#!/bin/sh
# Holds the JAX executor to the interpreter on this machine's GPUs, and then times it beside
# hand-written JAX and eager PyTorch. It needs the dev extra, JAX with CUDA, and PyTorch.
set -eu
cd "$(dirname "$0")/.."
export JAX_PLATFORMS=cuda XLA_PYTHON_CLIENT_PREALLOCATE=false

python -c "import jax; print('JAX', jax.__version__, 'on', *(x.device_kind for x in jax.devices()))"
EVERY_SIZE=1 python -m pytest -q "$@" tests/engine/test_cases_on_jax.py tests/executors/test_jax.py

sweep="python benchmarks/models/sweep.py convnet lstm_dynamic wide_mlp --device gpu"
sweep="$sweep --engines tailrace-jax jax torch"
echo "Every engine waits for each step's loss:"
$sweep --read-losses
echo "Only tailrace does:"
$sweep
