"""The lines of a random script. Each maker gives source text that uses the value `x`."""

MAKERS = []  # The dtype kinds and ranks of `x` that each takes, and the maker.
ANY, NUMBERS, FLOATS = "fiub", "fi", "f"
ARRAYS, MATRICES = range(1, 6), range(2, 6)


def add(kinds, ranks, *makers, weight=1):
    MAKERS.extend([(kinds, ranks or range(6), maker) for maker in makers] * weight)


def one_of(template, names):
    """A maker for a family of functions. `{y}` broadcasts with `x`, and `{z}` has its shape."""

    def make(g, x):
        others = {"y": g.beside, "z": g.like, "axis": g.axis, "axes": g.axes}
        used = {key: draw(x) for key, draw in others.items() if "{" + key + "}" in template}
        return template.format(f=g.pick(names.split()), x=x, a=g.flag(), b=g.flag(), **used)

    return make


def texts(*templates):
    return [one_of(template, "-") for template in templates]


add(FLOATS, None, one_of("tf.{f}({x})", """acos acosh asin asinh atan atanh ceil cos cosh erf erfc
    exp expm1 floor is_finite is_inf is_nan log log1p log_sigmoid reciprocal rint round rsqrt
    sigmoid sin sinh sqrt tan tanh lgamma digamma nn.elu nn.selu nn.softplus nn.softsign nn.swish
    nn.leaky_relu nn.l2_loss nn.zero_fraction stop_gradient"""), weight=16)  # fmt: skip
add(
    NUMBERS,
    None,
    one_of("tf.{f}({x})", "abs negative sign square nn.relu nn.relu6 round"),
    weight=4,
)
add("fiu", None, one_of("tf.{f}({x}, {y})", """add subtract multiply div truediv floordiv mod pow
    maximum minimum squared_difference equal not_equal less less_equal greater
    greater_equal"""), weight=10)  # fmt: skip
add(FLOATS, None, one_of("tf.math.{f}({x}, {y})", "xlogy xdivy divide_no_nan"), weight=3)
add(FLOATS, None, *texts("tf.atan2({x}, {z})"))  # 1.15's gradient does not undo a broadcast.
add("i", None, one_of("tf.{f}({x}, {y})", "truncatediv truncatemod"), weight=2)
add(
    NUMBERS,
    None,
    one_of("{x} {f} 2", "+ - * / // % ** <"),
    one_of("3 {f} {x}", "+ - * / // % ** >="),
)
add("b", None, one_of("tf.logical_{f}({x}, {y})", "and or xor"), *texts("~{x}"), weight=3)
add("b", None, one_of("tf.reduce_{f}({x}, {axes}, {a})", "all any"), weight=5)
add(ANY, None, one_of("tf.cast({x}, tf.{f})", "float32 float32 float64 int32 int64 bool"), weight=3)
add(
    ANY,
    None,
    one_of("tf.{f}({x})", "zeros_like ones_like shape size rank transpose squeeze where"),
    weight=3,
)
add(NUMBERS, None, one_of("tf.reduce_{f}({x}, {axes}, {a})", "sum mean max min prod"), weight=8)
add(
    FLOATS, None, one_of("tf.math.reduce_{f}({x}, {axes}, {a})", "logsumexp std variance"), weight=2
)
add(NUMBERS, ARRAYS, one_of("tf.{f}({x}, {axis}, {a}, {b})", "cumsum cumprod"), weight=2)
add(NUMBERS, ARRAYS, one_of("tf.{f}({x}, {axis})", "argmax argmin count_nonzero"), weight=2)
add(FLOATS, ARRAYS, one_of("tf.nn.{f}({x}, {axis})", "softmax log_softmax l2_normalize"), weight=3)
add(FLOATS, ARRAYS, one_of("tf.norm({x}, {f}, {axis}, {a})", "1 2 3 np.inf"))
add(FLOATS, ARRAYS, one_of("tf.sort({x}, {axis}, '{f}SCENDING')", "A DE"))
add(NUMBERS, ARRAYS, one_of("tf.argsort({x}, {axis}, '{f}SCENDING', True)", "A DE"))
add(FLOATS, ARRAYS, *texts(
    "tf.stack(tf.nn.moments({x}, [{axis}], keep_dims={a}))",
    "tf.nn.crelu({x}, axis={axis})",
    "tf.clip_by_norm({x}, 1.5, {axes})",
    "tf.clip_by_global_norm([{x}, {y}], 2.0)[0][0]",
    "tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax({z}), {x})",
    "tf.nn.sigmoid_cross_entropy_with_logits(labels={z}, logits={x})",
    "tf.nn.weighted_cross_entropy_with_logits({z}, {x}, 2.5)",
    "tf.nn.batch_normalization({x}, {y}, tf.abs({z}), {y}, None, 1e-3)",
    "tf.nn.dropout({x}, rate=0.25, seed=3)",
    "tf.losses.log_loss(tf.sigmoid({z}), tf.sigmoid({x}))",
    "tf.losses.cosine_distance({z}, {x}, {axis})",
    "tf.histogram_fixed_width(tf.where(tf.is_finite({x}), {x}, 0 * tf.ones_like({x})), "
    "[-1.0, 2.0], 4)",
))  # fmt: skip
add(FLOATS, ARRAYS, one_of("tf.losses.{f}({z}, {x}, 0.5)", """absolute_difference hinge_loss
    huber_loss mean_squared_error sigmoid_cross_entropy"""), weight=2)  # fmt: skip
add(NUMBERS, None, *texts(
    "tf.clip_by_value({x}, -1, 2)",
    "tf.add_n([{x}, {z}, {x}])",
    "tf.where({x} > {y}, {x}, {z})",
    "tf.where_v2({x} > 0, {y}, {x})",
    "tf.cond(tf.reduce_sum({y}) > 0, lambda: {x} * {y}, lambda: {z} - {x})",
    "tf.cond(tf.reduce_max({x}) > 1, lambda: tf.square({x}), "
    "lambda: tf.zeros([2], {x}.dtype.base_dtype))",
    "tf.case([(tf.reduce_sum({x}) > 0, lambda: {x} + 1)], lambda: {z} * {x})",
    "tf.while_loop(lambda i, a: i < tf.size({y}) % 4, lambda i, "
    "a: (i + 1, a * {x} - {z}), [0, {x} + 0 * {z}])[1]",
    "tf.while_loop(lambda a: tf.reduce_sum(a) > 1, "
    "lambda a: a - tf.abs(a) // 2 - 1, [{x} + 1], maximum_iterations=5)",
))  # fmt: skip
add(NUMBERS, ARRAYS, *texts(
    "tf.map_fn(lambda row: row * tf.reduce_sum({y}), {x})",
    "tf.scan(lambda a, row: a * row + 1, {x}, reverse={a})",
    "tf.unique(tf.reshape({x}, [-1]))[int({a})]",
    "tf.boolean_mask({x}, {z} > 0)",
    "tf.matrix_diag({x})",
), one_of("tf.{f}(lambda a, row: a - 2 * row, {x})", "foldl foldr"))  # fmt: skip
add(ANY, ARRAYS, *texts(
    "tf.reverse({x}, [{axis}])",
    "tf.expand_dims({x}, {axis})",
    "tf.stack([{x}, {z}], {axis})",
    "tf.concat([{x}, {z}, {x}], {axis})",
    "tf.reshape({x}, [-1, tf.shape({x})[-1]])",
    "tf.broadcast_to({y}, tf.shape({x}))",
    "tf.layers.flatten({x})",
))  # fmt: skip
add(
    NUMBERS,
    MATRICES,
    *texts("tf.trace({x})", "tf.matrix_diag_part({x})", "tf.matrix_transpose({x})"),
)
add(NUMBERS, MATRICES, one_of("tf.matrix_band_part({x}, {f})", "0,-1 -1,0 1,1 0,0"))


def maker(kinds, ranks=None, weight=1):
    return lambda function: add(kinds, ranks, function, weight=weight)


@maker(ANY, ARRAYS, weight=5)
def subscript(g, x):
    def entry(size):
        ends = ["", "", *map(str, range(-size - 1, size + 2))]
        window = f"{g.pick(ends)}:{g.pick(ends)}:{g.pick(['', '', 2, -1, -2, 3])}"
        index = g.pick(range(-size, size + 1))
        return g.pick([window, window, f"None, {window}", str(index), str(g.indices([], size))])

    count = g.pick(range(1, x.rank + 1))
    if g.flag():
        return f"{x}[..., {', '.join(map(entry, x.shape[-count:]))}]"
    return f"{x}[{', '.join(map(entry, x.shape[:count]))}]"


@maker(ANY, ARRAYS, weight=7)
def rearranged(g, x):
    axis = g.axis(x)
    size, starts = x.shape[axis], [g.pick(range(n + 1)) for n in x.shape]
    sizes = [g.pick([-1, *range(n - start + 1)]) for n, start in zip(x.shape, starts, strict=True)]
    pads = [[g.pick(range(3)), g.pick(range(2))] for _ in x.shape]
    return g.pick([
        f"tf.transpose({x}, {g.random.sample(range(x.rank), x.rank)})",
        f"tf.slice({x}, {starts}, {sizes})",
        f"tf.tile({x}, {[g.pick([1, 1, 2, 3, 0]) for _ in x.shape]})",
        f"tf.pad({x}, {pads}, '{g.pick(['CONSTANT', 'REFLECT', 'SYMMETRIC'])}')",
        f"tf.roll({x}, {g.pick(range(-7, 8))}, {axis})",
        f"tf.split({x}, {g.pick([1, 2, [starts[axis], -1]])}, {axis})[-1]",
        f"tf.unstack({x}, {size}, {axis})[-1]",
        f"tf.repeat({x}, {g.pick([2, [g.pick(range(3)) for _ in range(size)]])}, {axis})",
    ])  # fmt: skip


@maker(NUMBERS, ARRAYS, weight=10)
def indexed(g, x):
    axis, rows, depth = g.axis(x), x.shape[0], g.pick(range(1, x.rank + 1))
    segment = g.pick(["sum", "mean", "max", "min", "prod"])
    return g.pick([
        lambda: f"tf.gather({x}, {g.indices(g.dims(), x.shape[axis])}, axis={axis})",
        lambda: f"tf.gather_nd({x}, {g.indices([*g.dims(), depth], min(x.shape[:depth]))})",
        lambda: f"tf.batch_gather({x}, {g.indices([*x.shape[:depth - 1], 2], x.shape[depth - 1])})",
        lambda: f"tf.nn.embedding_lookup({x}, {g.indices(g.dims(), rows)})",
        lambda: f"tf.scatter_nd({g.indices([rows, 1], 3)}, {x}, {[3, *x.shape[1:]]})",
        lambda: f"tf.tensor_scatter_add({x}, {g.indices([rows, 1], rows)}, {g.like(x)})",
        lambda: f"tf.math.unsorted_segment_{segment}({x}, {g.indices([rows], 3)}, 4)",
        lambda: f"tf.segment_{segment}({x}, tf.sort({g.indices([rows], 4)}))",
        lambda: f"tf.dynamic_partition({x}, tf.to_int32({g.indices([rows], 2)}), 2)[1]",
        lambda: f"tf.nn.top_k({x}, {g.pick(range(x.shape[-1] + 1))})[{g.pick([0, 1])}]",
        lambda: f"tf.where({g.new([rows], bool)}, {x}, {g.like(x)})",
        lambda: f"tf.boolean_mask({x}, {g.new([x.shape[axis]], bool)}, axis={axis % x.rank})",
    ])()  # fmt: skip


@maker(FLOATS, [2], weight=3)
def labelled(g, x):
    labels = g.indices(x.shape[:1], x.shape[1])
    return g.pick([
        f"tf.nn.sparse_softmax_cross_entropy_with_logits(labels={labels}, logits={x})",
        f"tf.losses.sparse_softmax_cross_entropy({labels}, {x})",
        f"tf.losses.softmax_cross_entropy(tf.one_hot({labels}, {x.shape[1]}), {x}, 2.0, 0.1)",
        f"tf.nn.in_top_k({x}, {labels}, 2)",
        f"tf.reverse_sequence({x}, {labels}, 1, 0)",
    ])  # fmt: skip


@maker("i", weight=4)
def counted(g, x):
    return g.pick([
        f"tf.one_hot({x}, {g.pick(range(4))}, 2.0, -1.0, {g.pick([-1, 0])})",
        f"tf.sequence_mask({x} % 5, {g.pick([None, 3])})",
        f"tf.bincount(tf.to_int32({x} % 5), minlength={g.pick([None, 7])})",
        f"tf.range(tf.reduce_sum({x}) % 5, {g.pick(['9, 2', '-4, -3', '5'])})",
        f"tf.fill([tf.size({x}) % 3, 2], 1.5)",
    ])  # fmt: skip


@maker(NUMBERS, MATRICES, weight=6)
def product(g, x):
    a, b, width = g.flag(), g.flag(), g.dim()
    sides = [x.shape[-2 if a else -1], width][:: -1 if b else 1]
    batch = [g.pick([n, n, 1]) for n in x.shape[:-2]]
    return g.pick([
        lambda: f"tf.matmul({x}, {g.new([*batch, *sides], x.dtype)}, {a}, {b})",
        lambda: f"tf.matmul({x}, {g.new(sides, x.dtype)}, {a}, {b})",
        lambda: f"tf.tensordot({x}, {g.new([width, x.shape[0]], x.dtype)}, [[0], [1]])",
        lambda: f"tf.einsum('{'abcde'[:x.rank]},bz->z{'acde'[:x.rank - 1]}', {x}, "
        f"{g.new([x.shape[1], width], x.dtype)})",
        lambda: f"tf.nn.bias_add({x}, {g.new(x.shape[-1:], x.dtype)})",
    ])()  # fmt: skip


@maker(FLOATS, [2, 3], weight=2)
def solved(g, x):
    tame = f"tf.where(tf.is_finite({x}), tf.sin({x}), tf.ones_like({x}))"
    square = f"(tf.matmul({tame}, {tame}, False, True) + tf.eye({x.shape[-2]}, dtype='{x.dtype}'))"
    name = g.pick(["inv", "det", "logdet", "cholesky", "eigvalsh", "solve", "triangular_solve"])
    return f"tf.linalg.{name}({square}{f', {tame}' if 'solve' in name else ''})"


@maker(FLOATS, weight=10)
def windowed(g, x):
    if x.rank != 4 or 0 in x.shape[1:]:
        x = g.new([g.dim(), *(g.pick([3, 4, 5, 8]) for _ in "hw"), g.pick([1, 2, 3, 4])], x.dtype)
    window = [g.pick(range(1, min(n, 3) + 1)) for n in x.shape[1:3]]
    stride, padding = g.pick([1, 1, 2, 3]), g.pick(["'SAME'", "'VALID'"])
    strides, depth = [1, stride, g.pick([stride, 1]), 1], g.pick([1, 2, 3])
    rates = [1, g.pick([1, 2]), g.pick([1, 2]), 1] if stride == 1 else [1] * 4
    grown = [x.shape[0], x.shape[1] * stride, x.shape[2] * stride, depth]

    def filters(*channels):
        return g.new([*window, *channels], x.dtype)

    def row():
        return g.new(x.shape[-1:], x.dtype)

    return g.pick([
        lambda: f"tf.nn.conv2d({x}, {filters(x.shape[3], depth)}, {strides}, {padding})",
        lambda: f"tf.nn.convolution({x}, {filters(x.shape[3], depth)}, {padding}, "
        f"None, {rates[1:3]})",
        lambda: f"tf.nn.conv1d({x}[:, 0], {filters(x.shape[3], depth)}[0], {stride}, {padding})",
        lambda: f"tf.nn.depthwise_conv2d({x}, {filters(x.shape[3], depth)}, [1, "
        f"{stride}, {stride}, 1], {padding})",
        lambda: f"tf.nn.conv2d_transpose({x}, {filters(depth, x.shape[3])}, {grown}, "
        f"[1, {stride}, {stride}, 1])",
        lambda: f"tf.nn.max_pool({x}, {[1, *window, 1]}, {strides}, {padding})",
        lambda: f"tf.nn.avg_pool({x}, {[1, *window, 1]}, {strides}, {padding})",
        lambda: f"tf.extract_image_patches({x}, {[1, *window, 1]}, {strides}, {rates}, {padding})",
        lambda: f"tf.nn.lrn({x}, {depth}, 1.5, 0.5, 0.75)",
        lambda: f"tf.nn.fused_batch_norm({x}, {row()}, {row()})[0]",
        lambda: f"tf.image.resize_{g.pick(['bilinear', 'nearest_neighbor'])}({x}, "
        f"[{depth}, 7], {g.flag()})",
        lambda: f"tf.depth_to_space(tf.tile({x}, [1, 1, 1, 4]), 2)",
    ])()  # fmt: skip


@maker(NUMBERS, weight=4)
def assigned(g, x):
    if x.rank and g.flag():
        target, name = g.new([4, *x.shape[1:]], x.dtype, "target"), g.pick(["add", "sub", "update"])
        return f"tf.scatter_{name}({target}, {g.indices(x.shape[:1], 4)}, {x}) * 2"
    name = g.pick(["assign", "assign_add", "assign_sub"])
    return f"tf.{name}({g.new(x.shape, x.dtype, 'target')}, {x}) * 2"


OPTIMIZERS = [
    "GradientDescentOptimizer(0.01)",
    "MomentumOptimizer(0.01, 0.9)",
    "MomentumOptimizer(0.01, 0.5, use_nesterov=True)",
    "AdamOptimizer(0.01, epsilon=1e-2)",
    "AdagradOptimizer(0.01)",
    "AdadeltaOptimizer(0.5, epsilon=1e-3)",
    "RMSPropOptimizer(0.01, momentum=0.5)",
    "RMSPropOptimizer(0.01, centered=True)",
    "FtrlOptimizer(0.01, l1_regularization_strength=0.1, l2_regularization_strength=0.1)",
    "ProximalAdagradOptimizer(0.01, l1_regularization_strength=0.1)",
    "ProximalGradientDescentOptimizer(0.01, 0.1, 0.1)",
]
