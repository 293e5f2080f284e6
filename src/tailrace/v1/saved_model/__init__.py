"""`tf.saved_model`."""

from ..framework import refuse_missing_names
from . import builder as builder
from . import constants as constants
from . import loader as loader
from . import signature_constants as signature_constants
from . import signature_def_utils as signature_def_utils
from . import tag_constants as tag_constants
from . import utils as utils
from .builder import SavedModelBuilder
from .builder import simple_save as simple_save
from .constants import *
from .loader import *
from .loader import maybe_saved_model_directory
from .signature_constants import *
from .signature_def_utils import *
from .tag_constants import *
from .utils import *

Builder = SavedModelBuilder
contains_saved_model = maybe_saved_model_directory

refuse_missing_names(__name__)
