"""The op types that have the same inputs, outputs and attributes here as in TensorFlow's files."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import dtypes

REQUIRED: Any = object()

# Attributes that cannot change a result here.
IGNORED = {"sorted", "use_cudnn_on_gpu", "use_locking", "validate_indices", "validate_shape"}

# Attributes that only one side has, with the value at which that makes no difference.
NEUTRAL: dict[str, Any] = {
    "Truncate": False,
    "acceptable_fraction": 1.0,
    "axis": -1,
    "batch_dims": 0,
    "dct_method": "",
    "dtype": None,
    "explicit_paddings": [],
    "fancy_upscaling": True,
    "incompatible_shape_error": True,
    "try_recover_truncated": False,
    "update_slots": True,
}


class Signature(NamedTuple):
    """`typed` holds the attributes that repeat an input's dtype, with that input's position."""

    typed: dict[str, int]
    defaults: dict[str, Any]

    def essential(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """The attributes that say something. Any that `defaults` lacks cannot be carried over."""
        return {
            name: value
            for name, value in attrs.items()
            if name in self.defaults
            or not (
                name in IGNORED or name in self.typed or name == "N" or _is_neutral(name, value)
            )
        }


def _is_neutral(name: str, value: Any) -> bool:
    return name in NEUTRAL and type(value) is type(NEUTRAL[name]) and value == NEUTRAL[name]


SIGNATURES: dict[str, Signature] = {}


def _enter(op_types: str, typed: str = "", /, **defaults: Any) -> None:
    """A word of `typed` stands for the input at its own position, or at the one after an @."""
    words = [word.partition("@") for word in typed.split()]
    positions = {name: int(at or position) for position, (name, _, at) in enumerate(words)}
    SIGNATURES.update(dict.fromkeys(op_types.split(), Signature(positions, defaults)))


_enter("LogicalAnd LogicalNot LogicalOr NoOp")
_enter("Const", value=REQUIRED)
_enter("Placeholder", dtype=REQUIRED, shape=REQUIRED)
_enter("PlaceholderWithDefault", "dtype", shape=REQUIRED)

# Arithmetic
_enter(
    "Abs Acos Acosh Add AddN AddV2 Asin Asinh Atan Atan2 Atanh Ceil ClipByValue Cos Cosh DivNoNan "
    "Equal Exp Expm1 Floor FloorDiv FloorMod Greater GreaterEqual IsFinite IsInf IsNan Less "
    "LessEqual Log Log1p Maximum Minimum Mul Neg NotEqual Pow RealDiv Reciprocal Rint Round Rsqrt "
    "Sigmoid Sign Sin Sinh Sqrt Square SquaredDifference Sub Tan Tanh TruncateDiv TruncateMod "
    "Xdivy Xlogy",
    "T",
)
_enter("Digamma Erf Erfc Lgamma", "T")
_enter("Cast", "SrcT", DstT=REQUIRED)
_enter("CheckNumerics", "T", message=REQUIRED)
_enter("Max Mean Min Prod Sum", "T Tidx", keep_dims=False)
_enter("All Any", "Tidx@1", keep_dims=False)
_enter("ArgMax ArgMin", "T Tidx", output_type=dtypes.int64)
_enter("Cumprod Cumsum", "T Tidx", exclusive=False, reverse=False)
_enter("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum", "T Tindices")
_enter(
    "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
    "T Tindices Tnumsegments",
)

# Matrices
_enter("MatMul", "T", transpose_a=False, transpose_b=False)
_enter("BatchMatMulV2", "T", adj_x=False, adj_y=False)
_enter("Cholesky Cross Diag DiagPart LogMatrixDeterminant MatrixDeterminant", "T")
_enter("MatrixDiag MatrixDiagPart MatrixSetDiag", "T")
_enter("MatrixBandPart", "T Tindex")
_enter("MatrixInverse MatrixSolve", "T", adjoint=False)
_enter("MatrixTriangularSolve", "T", lower=True, adjoint=False)

# Shapes and positions
_MASKS = dict.fromkeys([f"{x}_mask" for x in ("begin", "end", "ellipsis")], 0)
_MASKS |= {"new_axis_mask": 0, "shrink_axis_mask": 0}
_enter("Identity OnesLike Rank StopGradient TopKV2 Where ZerosLike", "T")
_enter("LinSpace", "T Tidx@2")
_enter("Select SelectV2 InTopKV2", "T@1")
_enter("Shape ShapeN Size", "T", out_type=dtypes.int32)
_enter("EnsureShape", "T", shape=REQUIRED)
_enter("Fill", "index_type T")
_enter("Range", "Tidx")
_enter("Reshape", "T Tshape")
_enter("ExpandDims", "T Tdim")
_enter("Squeeze", "T", squeeze_dims=[])
_enter("Transpose", "T Tperm")
_enter("BroadcastTo ReverseV2", "T Tidx")
_enter("Tile", "T Tmultiples")
_enter("Pad PadV2", "T Tpaddings")
_enter("MirrorPad", "T Tpaddings", mode=REQUIRED)
_enter("Pack", "T", axis=0)
_enter("Unpack", "T", num=REQUIRED, axis=0)
_enter("ConcatV2", "T Tidx@-1")
_enter("Split", "T@1", num_split=REQUIRED)
_enter("SplitV", "T Tlen", num_split=REQUIRED)
_enter("Slice", "T Index")
_enter("StridedSlice", "T Index", **_MASKS)
_enter("GatherV2", "Tparams Tindices Taxis", batch_dims=0)
_enter("GatherNd", "Tparams Tindices")
_enter("ScatterNd", "Tindices T")
_enter("SparseToDense", "Tindices T@2", validate_indices=True)
_enter("OneHot", "TI T@2", axis=-1)
_enter("ReverseSequence", "T Tlen", seq_dim=REQUIRED, batch_dim=0)
_enter("Unique UniqueWithCounts", "T", out_idx=dtypes.int32)

# Random numbers
_SEEDS = {"seed": 0, "seed2": 0}
_enter("RandomStandardNormal RandomUniform TruncatedNormal", "T", dtype=REQUIRED, **_SEEDS)
_enter("RandomUniformInt", "T Tout", **_SEEDS)
_enter("RandomShuffle", "T", **_SEEDS)
_enter("Multinomial", "T", output_dtype=dtypes.int64, **_SEEDS)

# Networks
_SLIDING = {"strides": REQUIRED, "padding": REQUIRED, "data_format": "NHWC"}
_DEPTHWISE = _SLIDING | {"dilations": [1] * 4}
_CONVOLUTION: dict[str, Any] = _DEPTHWISE | {"explicit_paddings": []}
_SLIDING_3D = _SLIDING | {"data_format": "NDHWC"}
_LRN = {"depth_radius": 5, "bias": 1.0, "alpha": 1.0, "beta": 0.5}
_enter("Elu L2Loss LogSoftmax Relu Relu6 Selu Softmax Softplus Softsign", "T")
_enter("BiasAdd", "T", data_format="NHWC")
_enter("Conv2D", "T", **_CONVOLUTION)
_enter("Conv2DBackpropInput", "T@1", **_CONVOLUTION)
_enter("DepthwiseConv2dNative", "T", **_DEPTHWISE)
_enter("Conv3D", "T", dilations=[1] * 5, **_SLIDING_3D)
_enter("AvgPool MaxPool", "T", ksize=REQUIRED, **_SLIDING)
_enter("AvgPool3D MaxPool3D", "T", ksize=REQUIRED, **_SLIDING_3D)
_enter("LRN", "T", **_LRN)
_enter("BatchToSpaceND", "T Tblock_shape Tcrops")
_enter("SpaceToBatchND", "T Tblock_shape Tpaddings")

# Pictures
_enter(
    "ResizeBicubic ResizeBilinear ResizeNearestNeighbor",
    "T",
    align_corners=False,
    half_pixel_centers=False,
)
_enter("AdjustContrastv2 AdjustHue AdjustSaturation HSVToRGB RGBToHSV", "T")
_enter("ResizeArea", "T", align_corners=False)
_enter("CropAndResize", "T", method="bilinear", extrapolation_value=0.0)
_enter("DecodeJpeg", channels=0, ratio=1)
_enter("DecodePng", channels=0, dtype=dtypes.uint8)

# Variables
_enter("IsVariableInitialized", "dtype")
_enter("Assign AssignAdd AssignSub", "T")
_enter(
    "ScatterAdd ScatterSub ScatterUpdate ScatterNdAdd ScatterNdSub ScatterNdUpdate", "T Tindices"
)
_enter(
    "ApplyAdadelta ApplyAdagrad ApplyCenteredRMSProp ApplyFtrlV2 ApplyGradientDescent "
    "ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp",
    "T",
)
_enter("ApplyAdam ApplyMomentum", "T", use_nesterov=False)
_enter("SparseApplyAdagrad SparseApplyFtrlV2", "T Tindices@4")
_enter("SparseApplyMomentum", "T Tindices@4", use_nesterov=False)
_enter("SparseApplyAdadelta SparseApplyCenteredRMSProp SparseApplyRMSProp", "T Tindices@-1")

# Summaries
_enter("MergeSummary")
_enter("HistogramSummary ScalarSummary", "T@1")

# What only the gradients that TensorFlow wrote are made of
_enter("ConcatOffset")
_enter(
    "BroadcastGradientArgs EluGrad InvertPermutation ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad "
    "SeluGrad SigmoidGrad SoftplusGrad SoftsignGrad SqrtGrad TanhGrad",
    "T",
)
_enter("DynamicStitch", "T@-1")
_enter("LeakyReluGrad", "T", alpha=0.2)
_enter("BiasAddGrad", "T", data_format="NHWC")
_enter("StridedSliceGrad", "Index T@4", **_MASKS)
_enter("Conv2DBackpropFilter", "T", **_CONVOLUTION)
_enter("DepthwiseConv2dNativeBackpropFilter", "T", **_DEPTHWISE)
_enter("DepthwiseConv2dNativeBackpropInput", "T@1", **_DEPTHWISE)
_enter("AvgPoolGrad MaxPoolGrad", "T@1", ksize=REQUIRED, **_SLIDING)
_enter("LRNGrad", "T", **_LRN)
