"""Inside a run, libraries behave as they did. Each script checks itself."""

import pytest

SCRIPTS = {
    "single elements are numbers": """
        import math, numpy as np
        one, table, notes = np.array([2.25]), np.zeros((2, 2)), {}
        assert (float(one), int(one[None]), math.sqrt(one)) == (2.25, 2, 1.5)
        assert "%.1f %d %s %r" % (one * 2, one, one, one) == "4.5 2 [2.25] array([2.25])"
        assert "%e" % one == "2.250000e+00" and "%(a)s" % {"a": 1} == "1"
        class Inside:
            table[0, 1] = one
            table[0][1] += one
            notes["kept"] = one
        assert table.tolist() == [[0, 4.5], [0, 0]] and notes["kept"] is one
        assert not hasattr(Inside, "__stored__")
        """,
    "several elements are not": """
        import numpy as np, pytest
        with pytest.raises(TypeError):
            float(np.ones(2))
        table = np.zeros(2)
        with pytest.raises(ValueError):
            table[0] = np.ones(2)
        """,
    "ragged rows": """
        import numpy as np, pytest
        rows = [[1, 2], [3]]
        assert np.array(rows)[[1, 0]].tolist() == [[3], [1, 2]] and np.shape(rows) == (2,)
        assert np.array(*[[1], float]).dtype == float
        with pytest.raises(ValueError):
            np.array(rows, float)
        """,
    "numpy and scipy": """
        import numpy as np, scipy, scipy.ndimage, scipy.misc
        assert np.fromstring(np.arange(3, dtype="u1").tostring(), "u1").tolist() == [0, 1, 2]
        assert np.fromstring("1 2", sep=" ").tolist() == [1, 2]
        assert np.reshape(range(2), newshape=[1, 2]).shape == (1, 2)
        assert np.in1d([[1, 2]], [2]).tolist() == [False, True]
        np.set_printoptions(threshold=np.nan)
        assert "..." not in str(np.zeros(2000))
        assert scipy.zeros is np.zeros and scipy.sqrt(-1) == 1j and scipy.linalg is not np.linalg
        assert scipy.ndimage.imread is scipy.misc.imread and scipy.misc.comb(4, 2) == 6
        """,
    "python": """
        import collections, random, time, urllib
        assert isinstance([], collections.Iterable) and time.clock() > 0
        assert random.sample({1: 2}.keys(), 1) == [1]
        assert urllib.request.pathname2url("a b") == "a%20b"
        """,
    "drawing": """
        import matplotlib.pyplot as plt
        from PIL import Image
        plt.style.use("seaborn-whitegrid")
        plt.hold(True)
        assert plt.hist([0, 4], 1, normed=True)[0] == [0.25]
        assert plt.cm.get_cmap("jet", 3).N == 3 and Image.ANTIALIAS == Image.LANCZOS
        figure = plt.figure()
        figure.canvas.set_window_title("digits")
        axes = figure.gca(projection="3d")
        assert axes.name == "3d" and axes is plt.gca(projection="3d") is plt.gca()
        plt.close(figure)
        figure.show()
        assert plt.figure().add_subplot(111, axisbg="red").get_facecolor() == (1, 0, 0, 1)
        """,
    "learning": """
        import pandas as pd
        from sklearn.cross_validation import train_test_split
        from sklearn.datasets.samples_generator import make_blobs
        from sklearn.externals import joblib
        from sklearn.manifold import TSNE
        from sklearn.preprocessing import OneHotEncoder
        assert len(train_test_split(make_blobs(8)[0])[1]) == 2
        assert TSNE(n_iter=300).get_params()["max_iter"] == 300
        assert OneHotEncoder(sparse=False).fit_transform([[1], [2]]).tolist() == [[1, 0], [0, 1]]
        table = pd.DataFrame({"a": [0.5], "b": ["x"]}).append({"a": 2, "b": "y"}, ignore_index=True)
        assert table.drop("b", 1).as_matrix().tolist() == [[0.5], [2]]
        assert pd.get_dummies(table).values.dtype == float
        """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_old_code_runs(write, tailrace, name):
    status, _, errors = tailrace("run", write("main.py", SCRIPTS[name]), MPLBACKEND="agg")
    assert status == 0, errors


def test_modules_and_cells_get_old_arrays_too(write, tailrace):
    write("helper.py", "def show(loss):\n    return '%.1f' % loss")
    cells = ["import helper, numpy as np\nhelper.show(np.ones(1))", "float(np.ones(1))"]
    assert tailrace("run", write("main.ipynb", cells)) == (0, "'1.0'\n1.0\n", "")
