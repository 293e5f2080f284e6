"""`tf.train`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names
from .optimizer import *

if TYPE_CHECKING:
    from ..summary.before_1_0 import SummaryWriter as SummaryWriter
    from ..summary.writer import summary_iterator as summary_iterator
    from .checkpoint_reading import *
    from .checkpoint_state import *
    from .decay import *
    from .graph_files import *
    from .moving_averages import *
    from .optimizers import *
    from .saver import *
    from .steps import *

refuse_missing_names(
    __name__,
    {
        "..summary.before_1_0": "SummaryWriter",
        "..summary.writer": "summary_iterator",
        ".checkpoint_reading": "NewCheckpointReader init_from_checkpoint list_variables "
        "load_checkpoint load_variable",
        ".checkpoint_state": "checkpoint_exists generate_checkpoint_state_proto "
        "get_checkpoint_state latest_checkpoint remove_checkpoint update_checkpoint_state",
        ".decay": "cosine_decay cosine_decay_restarts exponential_decay inverse_time_decay "
        "linear_cosine_decay natural_exp_decay piecewise_constant piecewise_constant_decay "
        "polynomial_decay",
        ".graph_files": "export_meta_graph write_graph",
        ".moving_averages": "ExponentialMovingAverage",
        ".optimizers": "AdadeltaOptimizer AdagradOptimizer AdamOptimizer FtrlOptimizer "
        "MomentumOptimizer ProximalAdagradOptimizer ProximalGradientDescentOptimizer "
        "RMSPropOptimizer",
        ".saver": "Saver SaverDef",
        ".steps": "assert_global_step create_global_step get_global_step "
        "get_or_create_global_step global_step",
    },
)
