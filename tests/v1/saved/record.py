"""Writes the files in this folder. Run it with TensorFlow 1.15: python3.7 record.py

For each network it leaves a checkpoint with its .meta file, a frozen GraphDef, and answers.json:
what TensorFlow gives for the feeds, before and after two more steps of training.
"""

import json
import os
import shutil

import numpy as np
import tensorflow as tf
from networks import NETWORKS, feeds_for, observe

HERE = os.path.dirname(os.path.abspath(__file__))


def record(name):
    shutil.rmtree(name, ignore_errors=True)
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(1)
        NETWORKS[name](tf)
        session.run(tf.global_variables_initializer())
        for _ in range(3):
            session.run("train", feeds_for(session.graph, training=True))
        tf.train.Saver().save(session, f"./{name}/model", write_state=False)
        graph_def = session.graph.as_graph_def()
        frozen = tf.graph_util.convert_variables_to_constants(session, graph_def, ["output"])
        tf.train.write_graph(frozen, name, "frozen.pb", as_text=False)
        if name == "mlp":
            record_other_forms(session)
        answers = observe(session)
    with open(f"{name}/answers.json", "w") as file:
        json.dump({key: np.asarray(x).tolist() for key, x in answers.items()}, file)


def record_other_forms(session):
    saver = tf.train.Saver(write_version=tf.train.SaverDef.V1, name="old")
    saver.save(session, "./mlp/single_file.ckpt", write_state=False)
    x, output = map(session.graph.get_tensor_by_name, ["x:0", "output:0"])
    signature = tf.saved_model.predict_signature_def({"rows": x}, {"scores": output})
    builder = tf.saved_model.Builder("mlp/saved_model")
    builder.add_meta_graph_and_variables(
        session, ["serve"], {"serving_default": signature}, strip_default_attrs=True
    )
    builder.save()


if __name__ == "__main__":
    os.chdir(HERE)
    for name in NETWORKS:
        record(name)
