import os
import tempfile

import numpy as np


def decoded(tf, given, summary):
    """Each tag, followed by the numbers that TensorBoard shows under it."""
    found = [summary.name]
    for value in tf.Summary.FromString(given.run(summary)).value:
        found += [value.tag, value.simple_value, value.metadata.plugin_data.plugin_name]
        shape, picture, sound = value.histo, value.image, value.audio
        found += [shape.min, shape.max, shape.num, shape.sum, shape.sum_squares]
        found += [np.array(shape.bucket_limit), np.array(shape.bucket)]
        found += [picture.height, picture.width, picture.colorspace, *value.tensor.string_val]
        found += [sound.sample_rate, sound.length_frames, sound.encoded_audio_string]
    return found


def summary_case(build):
    return lambda tf, given: decoded(tf, given, build(tf, given))


def scoped(tf, given):
    loss = tf.reduce_sum(given(3))
    with tf.name_scope("train"):
        tf.summary.scalar("my loss!", loss)
        tf.summary.scalar("my loss!", 3)
        tf.summary.scalar("loss", loss, family="costs")
        tf.summary.scalar("left out", loss, collections=[])
        tf.summary.histogram("/weights", tf.Variable([1.0, 2.0]))
    return tf.summary.merge_all()


def in_folder(case):
    def run(tf, given):
        tf.Variable([1.0, 2.0], name="w")
        step = tf.Variable(6, name="step")
        given.run(step)
        before = os.getcwd()
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                return case(tf, tf.get_default_session(), step)
            finally:
                os.chdir(before)

    return run


def saving(tf, session, step):
    saver = tf.train.Saver()
    prefixes = [saver.save(session, "./m.ckpt"), saver.save(session, "m", step)]
    prefixes.append(tf.train.Saver(pad_step_number=True).save(session, "m", np.int64(7)))
    return prefixes, sorted(os.listdir(".")), tf.train.latest_checkpoint(".")


def keeping(tf, session, step):
    saver = tf.train.Saver(max_to_keep=2)
    for number in (1, 2, 3, 2):
        saver.save(session, "new/m", number)
    state = tf.train.get_checkpoint_state("new")
    exists = [tf.train.checkpoint_exists(x) for x in ("new/m-1", "new/m-2")]
    return str(state), saver.last_checkpoints, sorted(os.listdir("new")), exists


def keeping_all(tf, session, step):
    saver = tf.train.Saver(max_to_keep=None)
    for number in range(7):
        saver.save(session, "./m", number, write_meta_graph=False)
    return str(tf.train.get_checkpoint_state(".")), len(os.listdir("."))


def reading(tf, session, step):
    reader = tf.train.NewCheckpointReader(tf.train.Saver().save(session, "./m"))
    lines = sorted(reader.debug_string().splitlines())
    found = [lines, reader.has_tensor("w"), reader.has_tensor("x"), reader.get_tensor("step")]
    return found, tf.train.list_variables("."), tf.train.load_variable("m", "w:0")


def warm_start(tf, session, step):
    tf.train.Saver({"old/a": tf.global_variables()[0], "n": step}).save(session, "./m")
    with tf.variable_scope("new"):
        a = tf.get_variable("a", [2])
    count = tf.get_variable("count", [], tf.int32)
    tf.train.init_from_checkpoint(".", {"old/": "new/", "n": count})
    session.run(tf.global_variables_initializer())
    return session.run([a, count])


def restoring(path, variables):
    def case(tf, session, step):
        tf.train.Saver().save(session, "./m")
        tf.train.Saver(variables(tf)).restore(session, path)

    return in_folder(case)


CASES = {
    "summary_names": summary_case(scoped),
    "histogram": summary_case(lambda tf, given: tf.summary.histogram("h", given(5, 4))),
    "histogram_edges": summary_case(
        lambda tf, given: tf.summary.histogram("h", [0.0, 1e-12, -1e-30, 3e38, -3e38])
    ),
    "histogram_of_integers": summary_case(lambda tf, given: tf.summary.histogram("h", [1, 1, 7])),
    "histogram_of_a_scalar": summary_case(lambda tf, given: tf.summary.histogram("h", 2.0)),
    "histogram_of_nothing": summary_case(lambda tf, given: tf.summary.histogram("h", given(0, 2))),
    "histogram_of_nan": summary_case(lambda tf, given: tf.summary.histogram("h", [1.0, np.nan])),
    "scalar_of_a_vector": summary_case(lambda tf, given: tf.summary.scalar("s", given(2))),
    "images": summary_case(lambda tf, given: tf.summary.image("i", given(5, 2, 3, 3))),
    "one_image": summary_case(lambda tf, given: tf.summary.image("i", given(5, 2, 3, 1), 1)),
    "image_channels": summary_case(lambda tf, given: tf.summary.image("i", given(1, 2, 3, 2))),
    "text": summary_case(lambda tf, given: tf.summary.text("t", tf.constant(["a", "b"]))),
    "audio": summary_case(lambda tf, given: tf.summary.audio("a", given(2, 4), 8000.0)),
    "merge_nothing": lambda tf, given: tf.summary.merge_all(),
    "saving": in_folder(saving),
    "keeping": in_folder(keeping),
    "keeping_all": in_folder(keeping_all),
    "reading": in_folder(reading),
    "warm_start": in_folder(warm_start),
    "no_variables": lambda tf, given: tf.train.Saver(),
    "no_latest": lambda tf, given: tf.train.latest_checkpoint("no/such/folder"),
    "restore_none": restoring(None, lambda tf: None),
    "restore_missing_file": restoring("./other", lambda tf: None),
    "restore_missing_folder": restoring("no/m", lambda tf: None),
    "restore_extra_variable": restoring("./m", lambda tf: [tf.Variable(1.0)]),
    "restore_other_shape": restoring("./m", lambda tf: {"w": tf.Variable([1.0])}),
    "restore_other_dtype": restoring("./m", lambda tf: {"w": tf.Variable([1, 2])}),
}
