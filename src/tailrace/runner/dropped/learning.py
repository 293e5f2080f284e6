"""What scikit-learn and pandas had."""

import functools
from types import ModuleType
from typing import Any

from tailrace.runner.dropped.amending import (
    add_lazy_names,
    add_module,
    add_names,
    take_old_keywords,
)

_GENERATORS = (
    "make_blobs make_circles make_classification make_gaussian_quantiles make_moons "
    "make_regression make_s_curve make_swiss_roll"
)


def _sklearn(sklearn: ModuleType) -> None:
    # The old splitters, such as KFold, took other arguments, and so are left out.
    home = "sklearn.model_selection"
    add_module(sklearn, "cross_validation", home, "cross_val_score train_test_split")
    add_module(sklearn, "grid_search", home, "GridSearchCV ParameterGrid RandomizedSearchCV")


def _preprocessing(preprocessing: ModuleType) -> None:
    take_old_keywords(preprocessing.OneHotEncoder, "__init__", sparse="sparse_output")


def _text(text: ModuleType) -> None:
    add_names(text.CountVectorizer, get_feature_names=lambda x: x.get_feature_names_out().tolist())


def _pandas(pandas: ModuleType) -> None:
    def as_matrix(table: Any, columns: Any = None) -> Any:
        return (table if columns is None else table[list(columns)]).to_numpy(copy=True)

    def append(table: Any, other: Any, ignore_index: bool = False, sort: bool = False) -> Any:
        parts = other if isinstance(other, list) else [other]
        rows = [x if isinstance(x, pandas.DataFrame) else pandas.DataFrame([x]) for x in parts]
        return pandas.concat([table, *rows], ignore_index=ignore_index, sort=sort)

    by_keyword = pandas.DataFrame.drop

    @functools.wraps(by_keyword)
    def drop(table: Any, labels: Any = None, axis: Any = 0, **options: Any) -> Any:
        return by_keyword(table, labels, axis=axis, **options)

    pandas.DataFrame.drop = drop
    add_names(pandas.DataFrame, append=append)
    for kind in pandas.DataFrame, pandas.Series:
        add_names(kind, as_matrix=as_matrix, iteritems=kind.items)
    # Indicators are booleans now, which turn a table's `values` into an array of objects.
    vars(pandas)["get_dummies"] = functools.partial(pandas.get_dummies, dtype="uint8")


AMENDMENTS = {
    "pandas": _pandas,
    "sklearn": _sklearn,
    "sklearn.datasets": lambda x: add_module(x, "samples_generator", x.__name__, _GENERATORS),
    "sklearn.externals": lambda x: add_lazy_names(x, {"joblib": "joblib", "six": "six"}),
    "sklearn.feature_extraction.text": _text,
    "sklearn.manifold": lambda x: take_old_keywords(x.TSNE, "__init__", n_iter="max_iter"),
    "sklearn.preprocessing": _preprocessing,
}
