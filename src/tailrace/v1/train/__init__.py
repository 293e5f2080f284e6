"""`tf.train`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names
from .optimizer import *

if TYPE_CHECKING:
    from ..importing.graphs import import_meta_graph as import_meta_graph
    from ..summary.before_1_0 import SummaryWriter as SummaryWriter
    from ..summary.writer import summary_iterator as summary_iterator
    from .batching import *
    from .checkpoint_reading import *
    from .checkpoint_state import *
    from .coordinator import *
    from .decay import *
    from .examples import *
    from .graph_files import *
    from .hooks import *
    from .monitored_session import *
    from .moving_averages import *
    from .optimizers import *
    from .producers import *
    from .queue_runner import *
    from .saver import *
    from .scaffold import *
    from .session_run_hook import *
    from .steps import *
    from .supervisor import *

refuse_missing_names(
    __name__,
    {
        "..importing.graphs": "import_meta_graph",
        "..summary.before_1_0": "SummaryWriter",
        "..summary.writer": "summary_iterator",
        ".batching": "batch batch_join shuffle_batch shuffle_batch_join",
        ".checkpoint_reading": "NewCheckpointReader init_from_checkpoint list_variables "
        "load_checkpoint load_variable",
        ".checkpoint_state": "checkpoint_exists generate_checkpoint_state_proto "
        "get_checkpoint_state latest_checkpoint remove_checkpoint update_checkpoint_state",
        ".coordinator": "Coordinator LooperThread",
        ".decay": "cosine_decay cosine_decay_restarts exponential_decay inverse_time_decay "
        "linear_cosine_decay natural_exp_decay piecewise_constant piecewise_constant_decay "
        "polynomial_decay",
        ".examples": "BytesList Example Feature FeatureList FeatureLists Features FloatList "
        "Int64List SequenceExample",
        ".graph_files": "export_meta_graph write_graph",
        ".hooks": "CheckpointSaverHook CheckpointSaverListener FeedFnHook FinalOpsHook "
        "LoggingTensorHook NanLossDuringTrainingError NanTensorHook StepCounterHook StopAtStepHook "
        "SummarySaverHook",
        ".monitored_session": "MonitoredSession MonitoredTrainingSession SingularMonitoredSession",
        ".moving_averages": "ExponentialMovingAverage",
        ".optimizers": "AdadeltaOptimizer AdagradOptimizer AdamOptimizer FtrlOptimizer "
        "MomentumOptimizer ProximalAdagradOptimizer ProximalGradientDescentOptimizer "
        "RMSPropOptimizer",
        ".producers": "input_producer limit_epochs match_filenames_once range_input_producer "
        "slice_input_producer string_input_producer",
        ".queue_runner": "QueueRunner add_queue_runner start_queue_runners",
        ".saver": "Saver SaverDef",
        ".scaffold": "ChiefSessionCreator Scaffold SessionCreator",
        ".session_run_hook": "SecondOrStepTimer SessionRunArgs SessionRunContext SessionRunHook "
        "SessionRunValues",
        ".steps": "assert_global_step create_global_step get_global_step "
        "get_or_create_global_step global_step",
        ".supervisor": "Supervisor",
    },
)
