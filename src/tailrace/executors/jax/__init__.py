"""Runs a Program under `jax.jit`: on a GPU, on several devices, or in several processes."""

try:
    import jax  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "the jax executor needs JAX. In the folder that tailrace was installed from, run "
        'pip install -e ".[jax]"; for an NVIDIA GPU, also pip install "jax[cuda13]"',
        name="jax",
    ) from error
