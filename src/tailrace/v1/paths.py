"""TensorFlow's inner modules, such as `tensorflow.python.ops.array_ops`, which programs import.

Nearly all that programs take from them is public too, so each is a view of public modules.
"""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .framework.refusals import PACKAGE, OutOfScope, excluded_subject, why_missing

_MNIST = ".examples.tutorials.mnist.input_data"
_CELLS = ".nn.rnn_cell .contrib.rnn"

# Paths below `tensorflow`, with braces as in a shell, and the modules that hold their names.
VIEWS = {
    "python.ops.{array_ops,check_ops,clip_ops,functional_ops,gen_array_ops,"
    "gen_math_ops,gradients,gradients_impl,linalg_ops,logging_ops,math_ops,random_ops,script_ops,"
    "standard_ops,state_ops,template,tensor_array_ops,variables}": ".",
    "python.ops.{sparse_ops,string_ops}": ".",
    "python.ops.{gen_image_ops,image_ops,image_ops_impl}": ".image",
    "python.ops.lookup_ops": ".contrib.lookup .lookup.tables",
    "python.framework.sparse_tensor": ".framework.sparse_tensor",
    "python.ops.control_flow_ops": ". .inner_names",
    "python.ops.variable_scope": ". .ops.variable_scopes",
    "python.ops.init_ops": ". .ops.initialization",
    "python.ops.{embedding_ops,gen_nn_ops,nn,nn_impl,nn_ops,rnn}": ".nn",
    "python.ops.{rnn_cell,rnn_cell_impl}": _CELLS,
    "python.ops.losses.{losses,losses_impl}": ".losses",
    "python.ops.{metrics,metrics_impl}": ".metrics",
    "python.framework.{constant_op,dtypes,ops,random_seed}": ".",
    "python.framework.{errors,errors_impl}": ".errors",
    "python.framework.{tensor_shape,tensor_util}": ". .compat .inner_names",
    "python.framework.{graph_util,graph_util_impl,importer}": ".graph_util",
    "python.framework.graph_io": ".train",
    "python.saved_model.{builder,constants,loader,signature_constants,signature_def_utils,"
    "tag_constants,utils}": ".saved_model.{last}",
    "python.framework.smart_cond": ".inner_names",
    "python.client.session": ".",
    "python.client.device_lib": ".runtime.config",
    "python.layers.{base,convolutional,core,layers,normalization,pooling}": ".layers",
    "python.layers.utils": ".inner_names",
    "python.data.ops.{dataset_ops,iterator_ops,readers}": ".data",
    "python.ops.{data_flow_ops,io_ops,parsing_ops}": ".",
    "python.lib.io.{python_io,tf_record}": ".python_io",
    "python.training.{basic_session_run_hooks,coordinator,input,monitored_session,queue_runner,"
    "queue_runner_impl,session_run_hook,supervisor}": ".train",
    "core.example.{example,feature}_pb2": ".train.examples",
    "python.lib.io.file_io": ".inner_names",
    "python.platform.app": ".app",
    "python.platform.flags": ".flags",
    "python.platform.gfile": ".gfile",
    "python.platform.{googletest,test}": ".test",
    "python.platform.tf_logging": ".logging",
    "python.pywrap_tensorflow": ".train",
    "python.summary.{summary,writer.writer}": ".summary",
    "python.summary.summary_iterator": ".train",
    "python.tools.inspect_checkpoint": ".inner_names",
    "python.training.{adadelta,adagrad,adam,checkpoint_management,checkpoint_utils,"
    "gradient_descent,learning_rate_decay,momentum,optimizer,rmsprop,saver,training,"
    "training_util}": ".train",
    "python.training.moving_averages": ".train.moving_averages",
    "python.util.compat": ".compat",
    "{python.util.,}nest": ".framework.nest",
    # Programs import these to silence warnings, or for a switch that is off. They have no names.
    "python.{client.timeline,debug,util.deprecation}": "",
    "python.keras.datasets.mnist": ".keras.datasets.mnist",
    "core.framework.{attr_value,graph,node_def,summary,variable}_pb2": "{proto}",
    "core.framework.{tensor,tensor_shape,types}_pb2": "{proto}",
    "core.protobuf.{meta_graph,saver}_pb2": "{proto}",
    "core.protobuf.config_pb2": ".",
    "core.util.event_pb2": "{proto}",
    "contrib.learn.{,python.learn.}datasets.{base,mnist}": f"{_MNIST} .inner_names",
    "contrib.learn.{,python.learn.}datasets": ".inner_names",
    "contrib.learn.{,python.learn.}preprocessing{,.text}": ".contrib.vocabulary",
    "contrib.training.python.training.hparam": ".contrib.training",
    "{contrib,python.ops}.distributions": ".distributions",
    "contrib.seq2seq.python.ops.{attention_wrapper,basic_decoder,beam_search_decoder,decoder,"
    "helper,loss}": ".contrib.seq2seq",
    "contrib.util": ". .inner_names",
    "contrib.layers.python.layers{,.initializers,.layers,.regularizers}": ".contrib.layers",
    "contrib.layers.python.layers.{normalization,optimizers}": ".contrib.layers",
    "contrib.layers.python.layers.utils": ".contrib.layers.utils .inner_names",
    "contrib.framework.python.ops{,.variables}": ".contrib.framework",
    "contrib.losses.python.losses.loss_ops": ".contrib.losses",
    "contrib.slim.python.slim.learning": ".contrib.slim.learning",
    "contrib.rnn.python.ops.{core_rnn,core_rnn_cell,core_rnn_cell_impl,rnn,rnn_cell}": _CELLS,
    "contrib.legacy_seq2seq.python.ops.seq2seq": ".contrib.legacy_seq2seq",
    # Before 1.0.
    "contrib.deprecated": ".summary.before_1_0",
    "{models.rnn,nn,python.ops}.seq2seq": ".contrib.legacy_seq2seq",
    "models.rnn.ptb.reader": ".examples.treebank",
    "models.rnn.rnn": ".nn",
    "models.rnn.rnn_cell": _CELLS,
}

_SAME_PACKAGE = f"{PACKAGE}.compat.v1"


def _expand(pattern: str) -> list[str]:
    before, brace, rest = pattern.partition("{")
    choices, _, after = rest.partition("}")
    if not brace:
        return [pattern]
    return [path for choice in choices.split(",") for path in _expand(before + choice + after)]


def view_sources() -> dict[str, list[str]]:
    """The modules behind each path. A path that only leads to others has none."""
    found: dict[str, list[str]] = {}
    for pattern, sources in VIEWS.items():
        for path in _expand(pattern):
            parent, _, last = path.rpartition(".")
            proto = f"tensorboard.compat.proto.{last}"
            found[path] = sources.format(last=last, proto=proto).split()
            while parent:
                found.setdefault(parent, [])
                parent = parent.rpartition(".")[0]
    return found


class _Finder:
    """Also the loader. Deriving from importlib.abc would add 6 ms of imports to every run."""

    def __init__(self) -> None:
        self._views = view_sources()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        short = name.removeprefix(f"{PACKAGE}.")
        if short == name:
            return None
        if f"{name}.".startswith(f"{_SAME_PACKAGE}."):
            original = PACKAGE + name.removeprefix(_SAME_PACKAGE)
            if importlib.util.find_spec(original) is None:
                return None
            return ModuleSpec(name, self, origin=original)  # type: ignore[arg-type]
        if real := PathFinder.find_spec(name, path):
            return real
        if short in self._views:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if excluded_subject(short):
            # `from module import name` hides the reason in an AttributeError, but shows this.
            raise OutOfScope(why_missing(short))
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        if original := module.__spec__.origin:
            sys.modules[module.__name__] = importlib.import_module(original)
            return
        path = module.__name__.removeprefix(f"{PACKAGE}.")

        def __getattr__(name: str) -> Any:
            if f"{path}.{name}" in self._views:
                return importlib.import_module(f"{module.__name__}.{name}")
            sources = [importlib.import_module(x, PACKAGE) for x in self._views[path]]
            if name == "__all__":
                return [x for source in sources for x in dir(source) if not x.startswith("_")]
            for source in sources:
                if not name.startswith("__") and hasattr(source, name):
                    return getattr(source, name)
            raise AttributeError(why_missing(f"{path}.{name}"))

        vars(module)["__getattr__"] = __getattr__


def install_paths() -> None:
    sys.meta_path.insert(0, _Finder())
