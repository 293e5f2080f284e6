"""The examples' pictures, each saved in the current folder."""

import numpy as np
from matplotlib.figure import Figure


def draw_weights(rows, file):
    """A row of 28x28 tiles for each title, one tile for each column of its 784-row matrix."""
    figure = Figure(figsize=(11, 1.7 * len(rows)), layout="constrained")
    panels = figure.subfigures(len(rows), squeeze=False).flat
    for panel, (title, weights) in zip(panels, rows.items(), strict=True):
        panel.suptitle(f"{title} (blue is positive, red negative)")
        limit = np.percentile(np.abs(weights), 99.9)
        for number, axes in enumerate(panel.subplots(1, weights.shape[1])):
            axes.imshow(weights[:, number].reshape(28, 28), cmap="RdBu", vmin=-limit, vmax=limit)
            axes.set(xlabel=number, xticks=[], yticks=[])
    save(figure, file)


def draw_boundary(predict, points, classes, title, file):
    """The points over the chance of class 1 that `predict` gives to each place in the plane."""
    across, up = np.meshgrid(*np.linspace(points.min(0) - 0.5, points.max(0) + 0.5, 200).T)
    chances = predict(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots(subplot_kw={"title": title, "aspect": "equal"})
    shades = axes.contourf(across, up, chances, np.linspace(0, 1, 11), cmap="RdBu", alpha=0.5)
    figure.colorbar(shades, label="chance of blue")
    axes.contour(across, up, chances, [0.5], colors="black")
    axes.scatter(*points.T, c=np.where(classes.ravel(), "navy", "darkred"), s=4)
    save(figure, file)


def save(figure, file):
    figure.savefig(file)
    print("saved", file)
