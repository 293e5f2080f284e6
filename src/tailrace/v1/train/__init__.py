"""`tf.train`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names
from .decay import *
from .moving_averages import *
from .optimizer import *
from .optimizers import *
from .steps import *

if TYPE_CHECKING:
    from ..summary.before_1_0 import SummaryWriter as SummaryWriter
    from ..summary.writer import summary_iterator as summary_iterator
    from .checkpoint_reading import *
    from .checkpoint_state import *
    from .graph_files import *
    from .saver import *

refuse_missing_names(
    __name__,
    {
        "..summary.before_1_0": "SummaryWriter",
        "..summary.writer": "summary_iterator",
        ".checkpoint_reading": "NewCheckpointReader init_from_checkpoint list_variables "
        "load_checkpoint load_variable",
        ".checkpoint_state": "checkpoint_exists generate_checkpoint_state_proto "
        "get_checkpoint_state latest_checkpoint remove_checkpoint update_checkpoint_state",
        ".graph_files": "export_meta_graph write_graph",
        ".saver": "Saver SaverDef",
    },
)
