"""What the classifier commands print. A user's names never act as terminal controls."""

import contextlib
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence

from tailrace.models import Epoch, Model, Progress

# Control codes, line breaks, changes of writing direction, and the bytes of undecodable file names.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
MOST_EPOCH_LINES = 20


def printable(text: str) -> str:
    """The text on one line, with what cannot be shown spelt as in a Python string."""
    if text.isprintable():
        return text
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(line: str, *, aside: bool = False) -> None:
    """An aside goes to standard error, so that a pipe gets only the result."""
    print(printable(line), file=sys.stderr if aside else sys.stdout, flush=True)


def say_table(rows: Sequence[Sequence[object]]) -> None:
    """The first column is aligned to the left, and the others to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    print()
    for name, *figures in cells:
        print(name.ljust(first), *map(str.rjust, figures, widths), sep="  ")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def training_sentence(model: Model) -> str:
    history = model.history
    sizes = "-".join(f"{'conv' * (x.ndim == 4)}{x.shape[-1]}" for x, _ in model.layers)
    sentence = (
        f"The {model.settings.model} model ({model.preprocessing.width}-{sizes}) learned from "
        f"{history.training_rows:,} rows in {len(history.epochs):,} "
        f"epoch{'s' * (len(history.epochs) > 1)}"
    )
    if history.validation_rows:
        sentence += f"; epoch {history.best_epoch} did best on {history.validation_rows:,} others"
    return f"{sentence}."


@contextlib.contextmanager
def training_progress() -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal; elsewhere a few plain lines."""
    if not sys.stderr.isatty():
        yield _log_epoch
        return

    from tqdm import tqdm

    form = "{percentage:3.0f}% |{bar:12}| {remaining} left  {desc}"
    # Left to itself, tqdm draws nothing on a terminal that reports no size.
    columns, lines = shutil.get_terminal_size()
    with tqdm(total=1000, bar_format=form, leave=False, ncols=columns - 1, nrows=lines) as bar:
        figures = ""

        def advance(progress: Progress) -> None:
            nonlocal figures
            figures = _figures(progress.finished) if progress.finished else figures
            text = f"epoch {progress.epoch}/{progress.epochs}  {figures}"
            bar.set_description_str(text, refresh=False)
            bar.update(int(1000 * progress.done) - bar.n)

        yield advance


def _log_epoch(progress: Progress) -> None:
    interval = math.ceil(progress.epochs / MOST_EPOCH_LINES)
    if progress.finished and (
        progress.epoch in (1, progress.epochs) or not progress.epoch % interval
    ):
        say(f"epoch {progress.epoch}/{progress.epochs}  {_figures(progress.finished)}", aside=True)


def _figures(epoch: Epoch) -> str:
    if epoch.validation_accuracy is None:
        return f"loss {epoch.loss:.4f}  training {percent(epoch.accuracy)}"
    return f"loss {epoch.loss:.4f}  validation {percent(epoch.validation_accuracy)}"
