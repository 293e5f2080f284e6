"""What recordings of tf.image cannot show: limits, chance, and where tailrace departs."""

import io
import struct
import threading
import zlib

import numpy as np
import pytest
from PIL import Image

import tailrace.v1 as tf
from tailrace.executors import settings
from tailrace.v1.image import pillow


@pytest.fixture
def run(session):
    return session.run


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def png_claiming(width, height, depth=8):
    data = saved(Image.new("RGB", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">IIB", width, height, depth) + data[25:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def test_a_huge_picture_is_refused_by_its_header(run):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"too large.*MAX_IMAGE_PIXELS"):
        run(tf.image.decode_png(png_claiming(100_000, 100_000)))


def test_the_limit_counts_all_the_frames_of_an_animation(run, monkeypatch):
    first, *others = (Image.new("L", (10, 10), level) for level in range(0, 250, 50))
    frames = tf.image.decode_gif(saved(first, "GIF", save_all=True, append_images=others))
    assert run(frames).shape == (5, 10, 10, 3)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 200)
    with pytest.raises(tf.errors.InvalidArgumentError, match="5 frames of 10 by 10"):
        run(frames)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP"])
def test_a_file_that_is_cut_short_is_an_error_or_gives_the_whole_picture(run, format):
    noise = np.random.default_rng(0).integers(0, 255, (6, 6, 3), np.uint8)
    data, contents = saved(Image.fromarray(noise), format), tf.placeholder(tf.string)
    picture = tf.image.decode_image(contents, 3)
    whole, failures = run(picture, {contents: data}), 0
    for size in range(len(data)):
        try:
            np.testing.assert_array_equal(run(picture, {contents: data[:size]}), whole)
        except tf.errors.InvalidArgumentError:
            failures += 1
    assert failures > len(data) - 30


def test_other_formats_are_not_opened(run):
    with pytest.raises(tf.errors.InvalidArgumentError, match="expected a JPEG, PNG, GIF or BMP"):
        run(tf.image.decode_image(saved(Image.new("L", (2, 2)), "TIFF")))


def test_deep_colour_is_not_silently_cut_to_eight_bits(run):
    with pytest.raises(tf.errors.InvalidArgumentError, match="only as uint8"):
        run(tf.image.decode_png(png_claiming(1, 1, depth=16), dtype=tf.uint16))


def test_files_of_any_size_go_through_a_loop_to_one_size(run, tmp_path):
    paths = [str(tmp_path / name) for name in ("wide.png", "tall.jpg")]
    Image.new("RGB", (30, 8), (10, 20, 30)).save(paths[0])
    Image.new("L", (5, 40), 200).save(paths[1])

    def load(path):
        return tf.image.resize_images(tf.image.decode_image(tf.read_file(path), 3), [4, 4])

    batch = run(tf.map_fn(load, tf.constant(paths), tf.float32))
    expected = np.broadcast_to([[[[10, 20, 30]]], [[[200] * 3]]], (2, 4, 4, 3))
    np.testing.assert_allclose(batch, expected)


def test_distorted_boxes_keep_to_their_limits(run):
    image, box = tf.zeros([60, 80, 3]), [0.1, 0.5, 0.4, 0.9]
    begin, size, drawn = tf.image.sample_distorted_bounding_box(
        tf.shape(image), [[box]], seed=1, min_object_covered=0.6, area_range=[0.2, 0.5]
    )
    crop, seen = tf.slice(image, begin, size), set()
    for _ in range(40):
        (top, left, _), pixels, sides = run([begin, crop, drawn])
        rows, columns, depth = pixels.shape
        assert depth == 3
        assert 0.2 <= rows * columns / 4800 <= 0.5
        assert 0.73 <= columns / rows <= 1.35
        np.testing.assert_allclose(
            sides[0, 0] * [60, 80, 60, 80], [top, left, top + rows, left + columns], rtol=1e-5
        )
        inside = np.minimum([24, 72], [top + rows, left + columns]) - np.maximum(
            [6, 40], [top, left]
        )
        assert inside.clip(0).prod() >= 0.6 * 18 * 32
        seen.add((top, left, rows))
    assert len(seen) > 30


def test_without_a_good_crop_or_any_box_the_whole_image_stands_in(run):
    sample, no_boxes = tf.image.sample_distorted_bounding_box, tf.zeros([1, 0, 4])
    impossible = {"min_object_covered": 1.0, "area_range": [0.1, 0.2]}
    found = sample([10, 20, 3], no_boxes, use_image_if_no_bounding_boxes=True, **impossible)
    assert [x.tolist() for x in run(found)] == [[0, 0, 0], [10, 20, -1], [[[0, 0, 1, 1]]]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="got no boxes"):
        run(sample([10, 20, 3], no_boxes))


def test_standardised_integers_are_floats(run):
    result = run(tf.image.per_image_whitening(np.array([[[0], [200]]], np.uint8)))
    assert result.dtype == np.float32
    assert result.ravel().tolist() == [-1, 1]


def test_resize_images_takes_a_height_and_a_width_as_it_once_did(run):
    image = np.arange(12, dtype=np.float32).reshape(3, 4, 1)
    old, new = tf.image.resize_images(image, 5, 2, 1), tf.image.resize_images(image, [5, 2], 1)
    np.testing.assert_array_equal(*run([old, new]))


def test_a_crop_that_only_a_feed_shows_to_be_outside_is_an_error(run):
    image = tf.placeholder(tf.float32, [None, None, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="3 pixels from position 2"):
        run(tf.image.crop_to_bounding_box(image, 0, 2, 1, 3), {image: np.zeros((4, 4, 1))})


def test_arguments_that_cannot_be_honoured_are_named():
    with pytest.raises(NotImplementedError, match="try_recover_truncated"):
        tf.image.decode_jpeg(b"", try_recover_truncated=True)
    with pytest.raises(NotImplementedError, match="fancy_upscaling"):
        tf.image.decode_jpeg(b"", fancy_upscaling=False)


def noise(height, width):
    return np.random.default_rng(height).integers(256, size=(height, width, 3), dtype="u1")


@pytest.mark.parametrize("executor", ["interpreter", "native"])
def test_decoded_pictures_of_many_sizes_are_cropped_at_random(executor):
    data = tf.placeholder(tf.string, [])
    crop = tf.random_crop(tf.image.decode_png(data, 3), [5, 23, 3], seed=1)
    corners = set()
    with settings.using(executor), tf.Session() as session:
        for height, width in [(5, 23), (9, 40), (12, 24), (30, 31), (6, 70)] * 3:
            pixels = noise(height, width)
            found = session.run(crop, {data: saved(Image.fromarray(pixels), "PNG")})
            windows = np.lib.stride_tricks.sliding_window_view(pixels, found.shape)
            [corner] = np.argwhere((windows == found).all((3, 4, 5)))
            corners.add(tuple(corner))
        with pytest.raises(tf.errors.InvalidArgumentError, match="cannot crop 23 from 22"):
            session.run(crop, {data: saved(Image.fromarray(noise(8, 22)), "PNG")})
    assert len(corners) > 8


def test_a_decoded_picture_of_the_wrong_shape_is_an_error_of_the_run(run):
    file = saved(Image.fromarray(noise(4, 5)), "PNG")
    declared, reshaped = tf.image.decode_png(file), tf.reshape(tf.image.decode_png(file), [7])
    declared.set_shape([4, 6, 3])
    for fetch in declared, declared + 1, reshaped:
        with pytest.raises(tf.errors.InvalidArgumentError):
            run(fetch)


def test_a_read_beside_a_decoder_does_not_see_a_write_before_it(run):
    count = tf.Variable(0)
    with tf.control_dependencies([count.assign_add(1)]):
        picture = tf.image.decode_png(saved(Image.fromarray(noise(4, 5)), "PNG"))
    run(count.initializer)
    assert [run([picture, count + 0])[1] for _ in range(2)] == [0, 1]


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_parallel_decoding_keeps_order_draws_and_errors(run, tmp_path, monkeypatch, fault):
    decode, threads = pillow.decode, set()
    monkeypatch.setattr(settings, "threads", lambda: 2)
    monkeypatch.setattr(
        pillow, "decode", lambda *given: threads.add(threading.get_ident()) or decode(*given)
    )
    pictures = [noise(60 + n, 70) for n in range(11)]
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(tmp_path / f"{number}", "PNG")
    (tmp_path / "damaged").write_bytes(b"no picture")
    names = [str(tmp_path / f"{x}") for x in (*range(11), fault, 0)]

    def prepared(name):
        return tf.image.decode_png(tf.read_file(name)), tf.random_uniform([], seed=3)

    draws = []
    for calls in None, 2:
        dataset = tf.data.Dataset.from_tensor_slices(names).map(prepared, calls)
        element = tf.data.make_one_shot_iterator(dataset).get_next()
        found = [run(element) for _ in pictures]
        assert all(np.array_equal(x, y) for (x, _), y in zip(found, pictures, strict=True))
        draws.append([draw for _, draw in found])
        with pytest.raises(
            tf.errors.NotFoundError if fault == "missing" else tf.errors.InvalidArgumentError
        ):
            run(element)
        assert (len(threads) > 1) == (calls == 2)
    assert draws[0] == draws[1]


def test_pictures_in_records_are_decoded_in_parallel(run, monkeypatch):
    monkeypatch.setattr(settings, "threads", lambda: 2)
    pictures = [noise(60 + n, 70) for n in range(10)]
    records = [tf.train.Example() for _ in pictures]
    for record, pixels in zip(records, pictures, strict=True):
        record.features.feature["png"].bytes_list.value.append(
            saved(Image.fromarray(pixels), "PNG")
        )

    def corner(record):
        found = tf.parse_single_example(record, {"png": tf.FixedLenFeature([], tf.string)})
        return tf.image.decode_png(found["png"])[:3, :3]

    dataset = tf.data.Dataset.from_tensor_slices([x.SerializeToString() for x in records])
    batches = dataset.map(corner, tf.data.experimental.AUTOTUNE).batch(10)
    found = run(tf.data.make_one_shot_iterator(batches).get_next())
    np.testing.assert_array_equal(found, [x[:3, :3] for x in pictures])
