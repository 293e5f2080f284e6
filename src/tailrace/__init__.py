"""Tailrace runs TensorFlow 1 graph programs unmodified, on native code."""

__version__ = "0.1.0"


def load_ipython_extension(ipython: object) -> None:
    """`%load_ext tailrace` makes `import tensorflow` give tailrace in that kernel."""
    from tailrace.runner.alias import install_alias

    install_alias()
