"""The classifiers as scikit-learn estimators. All the learning is in `training`."""

from __future__ import annotations

import copy
import dataclasses
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.datasets import pixels
from tailrace.datasets.dataset import Array, Examples, Layout
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.datasets.rows import class_name

from .defaults import for_steps, usual_penalty
from .learner import Learner
from .settings import Settings
from .shapes import Layer
from .training import preprocessing_for, teach, teach_once

DTYPES = tuple(map(np.dtype, (np.float64, np.float32, np.uint8)))
SAMPLED_ROWS = 2000  # Enough to tell what the pixels are; all of MNIST costs a fifth of an epoch.


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are those of `Settings`, where None suits a choice to the data.

    X may hold rows of numbers, which are standardised, or pictures, whose pixels go to 0..1.
    `executor` is "auto", "interpreter", "native" or "jax"; None leaves it to TAILRACE_EXECUTOR.
    After fitting, `model_` is the `Model`, which has the weights and the history, and can be saved.
    """

    kind: ClassVar[str]

    initialization: str | None = None
    optimizer: str | None = None
    rate: float | None = None
    batch: int | None = None
    epochs: int | None = None
    penalty: float | None = None
    validation: float | None = None
    patience: int | None = None
    augment: bool = False
    random_state: Any = 0
    executor: str | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Learns afresh. If that fails, the estimator stays as it was.

        Ctrl-C leaves it with the best model so far, and still interrupts the caller: a search
        must not go on, and score a model that was cut short.
        """
        draft = self._unfitted()
        X, y = draft._examples(X, y, reset=True)
        draft.classes_, labels = np.unique(y, return_inverse=True)
        draft._scaler = None  # Later rows of a stream leave the scaling as it is.
        examples, preprocessing = Examples(_flat(X), labels), draft._begin(X)
        draft.model_ = teach(
            examples,
            draft._class_names(),
            draft._given,
            preprocessing,
            self.executor,
            is_finite=True,
        )
        self._become(draft)
        if self.model_.history.ending == "interrupted":
            raise KeyboardInterrupt
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Passes over the rows once. The first call names all the classes."""
        if not hasattr(self, "model_"):
            if classes is None:
                raise ValueError("the first call of partial_fit needs `classes`: all that can come")
            draft = self._unfitted()
            X, y = draft._examples(X, y, reset=True)
            draft.classes_, draft._scaler = unique_labels(classes), StandardScaler()
            labels, preprocessing = draft._labels(y), draft._begin(X)
            learner = draft._new_learner(draft._given, len(X), preprocessing)
            return self._become(draft._learn_once(learner, X, labels, 0))
        if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, not {list(classes)}")
        X, y = self._examples(X, y, reset=False)
        labels, rows_before = self._labels(y), self.model_.history.training_rows
        return self._learn_once(self._resumed_learner(rows_before), X, labels, rows_before)

    def predict_proba(self, X: Any) -> Array:
        # scikit-learn's checks take twenty times as long as one row does. A plain array of the
        # right form passes them if it is finite, and the network's own answer shows that.
        known = self.__dict__
        if (
            X.__class__ is np.ndarray
            and X.dtype in DTYPES
            and X.ndim > 1
            and X.size
            and X.shape[1] == known.get("n_features_in_")
            and "feature_names_in_" not in known
        ):
            answer = self.model_.complete_answer(_flat(X), self.executor)
            if answer is not None:
                return answer
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=DTYPES, allow_nd=True)
        return self.model_.probabilities(_flat(X), self.executor)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            logarithms: Array = np.log(self.predict_proba(X))
        return logarithms

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(1)
        labels: Array = self.classes_[likeliest]
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _unfitted(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def _become(self, draft: Self) -> Self:
        for name in ("_learner", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(vars(draft))
        return self

    def _examples(self, X: Any, y: Any, *, reset: bool) -> tuple[Array, Array]:
        X, y = validate_data(self, X, y, reset=reset, dtype=DTYPES, allow_nd=True)
        check_classification_targets(y)
        return X, y

    def _labels(self, y: Array) -> Array:
        if unknown := set(y.tolist()) - set(self.classes_.tolist()):
            raise ValueError(f"y holds {sorted(unknown)}, which `classes` did not list")
        return np.searchsorted(self.classes_, y)

    def _class_names(self) -> list[str]:
        return list(map(class_name, self.classes_.tolist()))

    def _settings(self, seed: int) -> Settings:
        choices = self.get_params(deep=False)
        del choices["random_state"], choices["executor"]
        for name in choices.keys() & {"hidden", "channels"}:
            if choices[name] is not None:
                choices[name] = tuple(np.ravel(choices[name]).tolist())
        return Settings(self.kind, seed=seed, **choices)

    def _begin(self, X: Array) -> Preprocessing:
        """Settles the seed, and learns the scaling."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self._given = self._settings(int(seed))
        return preprocessing_for(_flat(X), len(self.classes_), self._layout(X))

    def _new_learner(
        self,
        given: Settings,
        rows: int,
        preprocessing: Preprocessing,
        layers: tuple[Layer, ...] | None = None,
    ) -> Learner:
        settings = for_steps(given, rows, preprocessing)
        return Learner(settings, preprocessing, len(self.classes_), layers, self.executor)

    def _layout(self, X: Array) -> Layout:
        names = getattr(self, "feature_names_in_", None)
        features, shape = pixels.flattened(X)
        table = Layout(features.shape[1], None if names is None else tuple(names))
        layout = pixels.with_pictures(table, features[:: len(X) // SAMPLED_ROWS + 1], shape)
        # Pixels that a scaler has centred have no black or white left to go by.
        needs_pictures = self.kind == "cnn" or self.augment
        return layout if needs_pictures or layout.pixel_range[0] == 0 else table

    def _resumed_learner(self, rows: int) -> Learner:
        """A step that goes wrong spoils a learner, so it is taken out until it has succeeded."""
        learner: Learner | None = self.__dict__.pop("_learner", None)
        model, given = self.model_, self._settings(self._given.seed)
        if learner is None or given != self._given:
            learner = self._new_learner(given, rows, model.preprocessing, model.layers)
            self._given = given
        learner.move_to(self.executor)
        return learner

    def _learn_once(self, learner: Learner, X: Array, labels: Array, rows_before: int) -> Self:
        rows = rows_before + len(X)
        preprocessing = learner.network.preprocessing
        scaler: StandardScaler | None = copy.deepcopy(self._scaler)
        if scaler is not None and not preprocessing.layout.picture_shape:
            # The first rows of a stream may be few, or all of one class, so the scaling follows.
            scaler.partial_fit(_flat(X))
            moments = {"offset": scaler.mean_, "scale": 1 / scaler.scale_}
            learner.network.preprocessing = dataclasses.replace(preprocessing, **moments)
        usual = usual_penalty(learner.settings, rows, preprocessing)
        penalty = usual if self.penalty is None else self.penalty
        self.model_ = teach_once(learner, _flat(X), labels, self._class_names(), penalty, rows)
        self._learner = learner
        self._scaler: StandardScaler | None = scaler
        return self


class SoftmaxClassifier(Classifier):
    """Softmax regression, also known as multinomial logistic regression."""

    kind = "softmax"


class PerceptronClassifier(Classifier):
    """A linear model that learns only from the rows that it gets wrong, or nearly wrong."""

    kind = "perceptron"


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(Classifier):
    """Dense hidden layers, whose sizes are `hidden`."""

    kind = "mlp"

    hidden: Any = None
    activation: str | None = None


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class ConvNetClassifier(Classifier):
    """A convolution and a pooling for each size in `channels`, then dense hidden layers.

    A row that is not a picture is taken as a sequence.
    """

    kind = "cnn"

    channels: Any = None
    hidden: Any = None
    activation: str | None = None


def _flat(X: Array) -> Array:
    return X if X.ndim == 2 else pixels.flattened(X)[0]
