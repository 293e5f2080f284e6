"""Files that earlier versions wrote must open for ever, and give the same answers."""

import json
from pathlib import Path

import numpy as np
import pytest

from tailrace.models import files, load

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("name", ["softmax", "mlp", "cnn"])
@pytest.mark.parametrize("version", range(1, int(files.VERSION) + 1))
def test_a_stored_model_predicts_as_it_did(version, name):
    stem = FOLDER / f"version_{version}" / name
    recorded = json.loads(stem.with_suffix(".json").read_text())
    model = load(stem.with_suffix(".safetensors"))
    assert (model.settings.model, model.classes) == (name, ("ash", "elm", "oak"))
    found = model.probabilities(np.array(recorded["rows"], float))
    np.testing.assert_allclose(found, recorded["probabilities"], rtol=1e-6)
