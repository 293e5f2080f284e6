"""What Matplotlib and Pillow had."""

import functools
from types import ModuleType
from typing import Any

from tailrace.runner.dropped.amending import add_lazy_names, add_names, take_old_keywords


def _matplotlib(matplotlib: ModuleType) -> None:
    """A LaTeX preamble could be a list of lines."""
    validators = matplotlib.RcParams.validate
    as_string = validators["pgf.preamble"]
    for key in ("pgf.preamble", "text.latex.preamble"):
        validators[key] = lambda x: as_string("\n".join(x) if isinstance(x, list | tuple) else x)


def _axes(axes: ModuleType) -> None:
    take_old_keywords(axes.Axes, "hist", normed="density")
    take_old_keywords(axes.Axes, "grid", b="visible")
    add_names(axes.Axes, set_axis_bgcolor=axes.Axes.set_facecolor)


def _figure(figure: ModuleType) -> None:
    """`gca(projection="3d")` made such axes, unless the current ones were of that kind."""
    current = figure.FigureBase.gca

    def gca(self: Any, **options: Any) -> Any:
        if options and not (self.axes and options == {"projection": current(self).name}):
            return self.add_subplot(**options)
        return current(self)

    figure.FigureBase.gca = functools.wraps(current)(gca)
    show = figure.Figure.show
    # A notebook may ask again for a figure that was shown and closed at the end of its cell.
    figure.Figure.show = lambda x, warn=True: show(x, warn) if x.canvas.manager else None
    take_old_keywords(figure.FigureBase, "add_subplot", axisbg="facecolor")
    add_names(
        figure.FigureCanvasBase,
        set_window_title=lambda canvas, title: canvas.manager.set_window_title(title),
    )


def _pyplot(pyplot: ModuleType) -> None:
    def hold(b: bool = True) -> None:
        if not b:
            raise NotImplementedError("Matplotlib always holds now: call plt.cla() between plots")

    add_names(pyplot, hold=hold)
    vars(pyplot)["gca"] = lambda **options: pyplot.gcf().gca(**options)
    take_old_keywords(pyplot, "hist", normed="density")
    take_old_keywords(pyplot, "grid", b="visible")


def _style(style: ModuleType) -> None:
    for name in [name for name in style.library if name.startswith("seaborn-v0_8")]:
        style.library[name.replace("-v0_8", "")] = style.library[name]


def _mlab(mlab: ModuleType) -> None:
    def normpdf(x: Any, mean: float, deviation: float) -> Any:
        from scipy.stats import norm

        return norm.pdf(x, mean, deviation)

    add_names(mlab, normpdf=normpdf)


AMENDMENTS = {
    "matplotlib": _matplotlib,
    "matplotlib.axes": _axes,
    "matplotlib.cm": lambda cm: add_lazy_names(cm, {"get_cmap": "matplotlib.pyplot:get_cmap"}),
    "matplotlib.figure": _figure,
    "matplotlib.mlab": _mlab,
    "matplotlib.pyplot": _pyplot,
    "matplotlib.style": _style,
    "PIL.Image": lambda image: add_names(
        image, ANTIALIAS=image.LANCZOS, CUBIC=image.BICUBIC, LINEAR=image.BILINEAR
    ),
}
