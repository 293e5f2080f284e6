"""Records TensorFlow 1.15's answers to the named families of cases, or to all of them."""

import json
import sys

import observe
import tensorflow as tf

assert tf.__version__.startswith("1.15"), tf.__version__
tf.compat.v1.logging.set_verbosity(tf.compat.v1.logging.ERROR)

for family in sys.argv[1:] or observe.families():
    lines = []
    for name, case in observe.cases(family).items():
        outcome = observe.observe(tf, case)
        if "raises" in outcome:
            print(
                family,
                name,
                "raises",
                outcome["raises"],
                outcome.pop("message")[:100].splitlines()[0],
            )
        lines.append(json.dumps(name) + ":" + json.dumps(outcome, separators=(",", ":")))
    observe.answers_path(family).write_text("{\n" + ",\n".join(lines) + "\n}\n")
