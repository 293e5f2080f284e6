"""Has TensorFlow 1.15 write the files in `checkpoints/`, which hold `values()`."""

import os
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "checkpoints"
NUMBERS = "bool float16 float32 float64 int8 int16 int32 int64 uint8 uint16".split()  # noqa: SIM905


def values():
    arrays = {f"numbers/{x}": np.arange(-2, 4).reshape(2, 3).astype(x) for x in NUMBERS}
    arrays["empty"] = np.zeros((0, 2), "float32")
    arrays["long"] = np.arange(200, dtype="float32").reshape(100, 2)
    arrays["scalar"] = np.array(1.5, "float32")
    arrays["word"] = np.array(b"ends in zero\0", object)
    arrays["words"] = np.array([[b"", b"a"], [b"\xff" * 200, b"cd"]], object)
    return arrays


def record(tf, name, partitioned=False, **options):
    with tf.Graph().as_default():
        for position, (key, value) in enumerate(values().items()):
            with tf.device(f"/cpu:{position % 2}"):
                if partitioned and key == "long":
                    start, parts = tf.constant(value), tf.fixed_size_partitioner(3)
                    tf.get_variable(key, initializer=start, partitioner=parts)
                else:
                    tf.Variable(value, name=key)
        with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(tf.global_variables_initializer())
            tf.train.Saver(**options).save(session, f"./{name}", write_meta_graph=False)


if __name__ == "__main__":
    import tensorflow as tf

    FOLDER.mkdir(exist_ok=True)
    os.chdir(FOLDER)
    record(tf, "single_file", write_version=1)
    record(tf, "single_file_partitioned", partitioned=True, write_version=1)
    record(tf, "single_file_sharded", partitioned=True, sharded=True, write_version=1)
    record(tf, "sharded", partitioned=True, sharded=True)
    record(tf, "plain")
