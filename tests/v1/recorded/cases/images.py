"""tf.image."""

import base64

import numpy as np


def picture(given, *dims, **options):
    return given(*dims, low=0, high=1, shape=options.pop("shape", dims), **options)


def levels(given, *dims):
    return given.value(given.array(*dims, low=0, high=255, dtype="uint8"), shape=dims)


def resizing(function, size, dims=(1, 4, 5, 2), ignored="", **options):
    def case(tf, given):
        resized = getattr(tf.image, function)(given(*dims), size, **options)
        return given.apart_from(ignored, resized)

    return case


def values(case, ignored="name"):
    return lambda tf, given: given.apart_from(ignored, case(tf, given))


def plain(case):
    """TensorFlow has no gradient for these, or knows less of their shapes."""
    return values(case, "name shape gradients")


def open_sizes(tf, given):
    x, size = given(3, 6, 1, shape=[None, None, 1]), given.value([4, 3], shape=[2])
    return [
        *(tf.image.resize_images(x, size, method) for method in range(4)),
        tf.image.resize_images(x, [4, 4], preserve_aspect_ratio=True),
        tf.image.resize_image_with_crop_or_pad(x, size[0], size[1]),
        tf.image.resize_image_with_pad(x, 4, 4),
        tf.image.central_crop(x, 0.5),
        tf.image.rot90(x, size[1]),
        tf.image.per_image_standardization(x),
    ]


def seeded(function):
    def case(tf, given):
        result = function(tf, given)
        return [given.run(result) for _ in range(4)]

    return case


def conversions(tf, given):
    floats = given.value([0.0, 0.3, 0.5, 0.999, 1.0])
    small, large = given.value([0, 1, 128, 255], "uint8"), given.value([0, 300, 65535], "uint16")
    convert = tf.image.convert_image_dtype
    return [
        convert(floats, tf.uint8),
        convert(floats * 2 - 0.5, tf.uint8, saturate=True),
        convert(floats, tf.float64),
        convert(small, tf.float32),
        convert(small, tf.int16),
        convert(large, tf.uint8),
    ]


def png_round_trips(tf, given):
    files = [tf.image.encode_png(levels(given, 2, 3, depth)) for depth in (1, 2, 3, 4)]
    return [
        *(tf.image.decode_png(file) for file in files),
        *(tf.image.decode_png(file, depth) for file in files for depth in (3, 4)),
        tf.image.decode_png(files[0], dtype=tf.uint16),
        tf.image.decode_jpeg(files[2]),
        tf.image.decode_image(files[2], dtype=tf.float32),
        tf.image.is_jpeg(files[2]),
    ]


def jpeg_round_trip(tf, given):
    ramp = np.arange(9 * 10 * 3).reshape(9, 10, 3) * [0.9, 0.5, 0.2]
    file = tf.image.encode_jpeg(ramp.astype("uint8"), quality=80)
    accurate = {"dct_method": "INTEGER_ACCURATE"}
    return [
        tf.image.decode_jpeg(file, **accurate),
        tf.image.decode_jpeg(file, channels=1, **accurate),
        tf.image.decode_jpeg(file, channels=3, ratio=4, **accurate),
        tf.image.extract_jpeg_shape(file),
        tf.image.is_jpeg(file),
    ]


FILES = {
    "palette": "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACAgMAAAAP2OW3AAAADFBMVEX/AAAAyAAKFB4JCQmJ"
    "QRCbAAAADElEQVR4nGMQYJgAAADEAKEWXLqWAAAAAElFTkSuQmCC",
    "clear palette": "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACAgMAAAAP2OW3AAAADFBMVEX/AAAAyAAKFB4JCQmJ"
    "QRCbAAAAAnRSTlP/AOW3MEoAAAAMSURBVHicYxBgmAAAAMQAoRZcupYAAAAASUVORK5CYII=",
    "bits": "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACAQAAAABazTCJAAAADElEQVR4nGNoYHAAAAHEAMGY"
    "ZjUWAAAAAElFTkSuQmCC",
    "deep": "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACEAAAAAAHTY67AAAAEklEQVR4nGNg1Pn/n4GBYY4D"
    "AA/eAwjlXM5JAAAAAElFTkSuQmCC",
    "gif": "R0lGODdhAgACAIEAAP8AAADIAAoUHgkJCSwAAAAAAgACAAAIBwABBBAQICAALAAAAAACAAIA"
    "gf8AAADIAAoUHgkJCQgHAAMIAAAgIAA7",
    "bmp": "Qk1GAAAAAAAAADYAAAAoAAAAAgAAAAIAAAABABgAAAAAABAAAADEDgAAxA4AAAAAAAAAAAAA"
    "HhQKAMgAAAAAAP8AyAAAAA==",
}


def decoding(function, name, **options):
    return plain(
        lambda tf, given: getattr(tf.image, function)(base64.b64decode(FILES[name]), **options)
    )


BOXES = [[0.1, 0.2, 0.7, 0.9], [0.4, -0.3, 0.95, 0.6], [0.9, 0.8, 0.2, 0.1]]

CASES = {
    "bilinear up": resizing("resize_bilinear", [5, 7]),
    "bilinear down": resizing("resize_bilinear", [3, 2], (2, 4, 5, 1)),
    "bilinear corners": resizing("resize_bilinear", [6, 3], align_corners=True),
    "bilinear corners to one": resizing("resize_bilinear", [1, 2], align_corners=True),
    "bilinear centres": resizing("resize_bilinear", [6, 3], half_pixel_centers=True),
    "nearest": resizing("resize_nearest_neighbor", [7, 3]),
    "nearest corners": resizing("resize_nearest_neighbor", [7, 3], align_corners=True),
    "nearest centres": resizing("resize_nearest_neighbor", [7, 3], half_pixel_centers=True),
    "bicubic": resizing("resize_bicubic", [7, 3]),
    "bicubic corners": resizing("resize_bicubic", [6, 3], align_corners=True),
    "bicubic centres": resizing("resize_bicubic", [7, 3], half_pixel_centers=True),
    "area": resizing("resize_area", [7, 3], ignored="gradients"),
    "area corners": resizing("resize_area", [3, 4], ignored="gradients", align_corners=True),
    "resize_images of a batch": resizing("resize_images", (2, 3)),
    "resize_images of one": resizing("resize_images", [2, 3], (4, 5, 1)),
    "resize_images to fractions": resizing("resize_images", [2.5, 3]),
    "resize_images by no method": resizing("resize_images", [2, 3], method=7),
    "resize_images dtypes": values(
        lambda tf, given: [
            tf.image.resize_images(levels(given, 3, 3, 1), size, method)
            for size, method in (([2, 4], 0), ([2, 4], 1), ([3, 3], 0))
        ]
    ),
    "open sizes": plain(open_sizes),
    "flips and turns": values(
        lambda tf, given: [
            function(x)
            for x in (picture(given, 2, 3, 1), given(2, 2, 3, 1))
            for function in (
                tf.image.flip_left_right,
                tf.image.flip_up_down,
                tf.image.transpose_image,
            )
        ]
    ),
    "rot90": plain(lambda tf, given: [tf.image.rot90(given(2, 3, 1), k) for k in (0, 1, 2, -1)]),
    "crops and margins": values(
        lambda tf, given: [
            tf.image.crop_to_bounding_box(given(1, 4, 5, 1), 1, 2, 2, 3),
            tf.image.pad_to_bounding_box(picture(given, 2, 2, 1), 1, 0, 4, 3),
            tf.image.resize_image_with_crop_or_pad(picture(given, 5, 2, 1), 2, 5),
            tf.image.resize_image_with_crop_or_pad(given(3, 3, 1, shape=None), 2, 4),
            tf.image.central_crop(picture(given, 5, 7, 1), 0.5),
        ]
    ),
    "crop outside": lambda tf, given: tf.image.crop_to_bounding_box(given(1, 4, 5, 1), 3, 0, 2, 2),
    "pad too small": lambda tf, given: tf.image.pad_to_bounding_box(given(1, 4, 5, 1), 1, 0, 4, 5),
    "flip a matrix": lambda tf, given: tf.image.flip_left_right(given(2, 3)),
    "random flip": seeded(
        lambda tf, given: tf.image.random_flip_left_right(levels(given, 1, 2, 1), seed=3)
    ),
    "random flips of a batch": seeded(
        lambda tf, given: tf.image.random_flip_up_down(given(4, 2, 1, 1), seed=3)
    ),
    "random_crop": seeded(lambda tf, given: tf.random_crop(given(5, 6, 1), [2, 2, 1], seed=5)),
    "random_crop too large": lambda tf, given: tf.random_crop(given(2, 3), [3, 3]),
    "random colours": seeded(
        lambda tf, given: [
            tf.image.random_brightness(picture(given, 1, 2, 3), 0.3, seed=1),
            tf.image.random_contrast(picture(given, 1, 2, 3), 0.2, 1.8, seed=2),
            tf.image.random_hue(picture(given, 1, 2, 3), 0.4, seed=3),
            tf.image.random_saturation(picture(given, 1, 2, 3), 0.5, 1.5, seed=4),
        ]
    ),
    "random_contrast reversed": lambda tf, given: tf.image.random_contrast(given(2, 2, 3), 2, 1),
    "convert_image_dtype": values(conversions),
    "brightness and gamma": values(
        lambda tf, given: [
            tf.image.adjust_brightness(picture(given, 2, 2, 3), 0.4),
            tf.image.adjust_brightness(levels(given, 2, 2, 3), -0.3),
            tf.image.adjust_gamma(picture(given, 2, 2, 1), 2.0, 0.5),
        ]
    ),
    "contrast, hue and saturation": values(
        lambda tf, given: [
            function(x, amount)
            for x in (picture(given, 2, 3, 3), levels(given, 1, 2, 2, 3), given(2, 2, 3) * 100)
            for function, amount in (
                (tf.image.adjust_contrast, 1.7),
                (tf.image.adjust_hue, -0.3),
                (tf.image.adjust_saturation, 1.6),
            )
        ],
        "name gradients",
    ),
    "standardization": values(
        lambda tf, given: tf.image.per_image_standardization(given(2, 2, 3, 2))
    ),
    "standardization of a blank": lambda tf, given: given.run(
        tf.image.per_image_standardization(tf.ones([2, 2, 1]))
    ),
    "measures": values(
        lambda tf, given: [
            tf.image.total_variation(given(2, 3, 3, 1)),
            tf.image.total_variation(given(3, 3, 2)),
            tf.image.psnr(given(2, 2, 2, 1), given(2, 2, 2, 1), 4.0),
            tf.image.psnr(levels(given, 2, 2, 1), levels(given, 2, 2, 1), 255),
        ]
    ),
    "linear colour spaces": values(
        lambda tf, given: [
            [
                getattr(tf.image, name)(picture(given, 1, 2, 3))
                for name in ["rgb_to_yuv", "yuv_to_rgb", "rgb_to_yiq", "yiq_to_rgb"]
            ],
            tf.image.rgb_to_grayscale(picture(given, 1, 2, 3)),
            tf.image.rgb_to_grayscale(levels(given, 2, 2, 3)),
            tf.image.grayscale_to_rgb(picture(given, 1, 2, 1)),
        ]
    ),
    "hsv": values(
        lambda tf, given: [
            tf.image.rgb_to_hsv(picture(given, 8, 3)),
            tf.image.rgb_to_hsv([[0.0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0]]),
            tf.image.hsv_to_rgb(picture(given, 8, 3)),
        ],
        "gradients",
    ),
    "draw_bounding_boxes": plain(
        lambda tf, given: [
            tf.image.draw_bounding_boxes(tf.zeros([1, 5, 6, 3]) + 0.25, [BOXES]),
            tf.image.draw_bounding_boxes(tf.zeros([1, 5, 6, 1]), [BOXES]),
        ]
    ),
    "crop_and_resize": lambda tf, given: tf.image.crop_and_resize(
        given(2, 4, 5, 1), given.value(BOXES), [1, 0, 1], [2, 3], extrapolation_value=9
    ),
    "crop_and_resize nearest": plain(
        lambda tf, given: tf.image.crop_and_resize(
            given(2, 4, 5, 1), BOXES, [1, 0, 1], [1, 3], "nearest"
        )
    ),
    "non_max_suppression": values(
        lambda tf, given: [
            tf.image.non_max_suppression(picture(given, 12, 4), picture(given, 12), *limits)
            for limits in ((12, 0.1), (3,), (12, 0.3, 0.5))
        ]
    ),
    "png": plain(png_round_trips),
    "jpeg": values(jpeg_round_trip),
    "png with a palette": decoding("decode_png", "palette"),
    "png with a clear palette": decoding("decode_png", "clear palette"),
    "png of single bits": decoding("decode_png", "bits"),
    "png of 16 bits": decoding("decode_png", "deep", dtype=np.uint16),
    "png of 16 bits in 8": decoding("decode_png", "deep", channels=3),
    "gif": decoding("decode_gif", "gif"),
    "gif by decode_image": decoding("decode_image", "gif"),
    "first frame": decoding("decode_image", "gif", expand_animations=False),
    "bmp": decoding("decode_bmp", "bmp"),
    "no picture": lambda tf, given: tf.image.decode_jpeg(b"some text"),
    "truncated picture": lambda tf, given: tf.image.decode_png(
        base64.b64decode(FILES["deep"])[:45]
    ),
}
