import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from pages import FENCE, PAGES, ROOT, Block, blocks_of, matches, run_blocks
from PIL import Image, ImageDraw

LINK = re.compile(r"(!?)\[[^\]]*\]\(([^)\s]+)\)")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The parts of a clone that the pages name, and what stands for the reader's own data."""
    monkeypatch.chdir(tmp_path)
    for folder in "examples", "tests/v1/saved":
        shutil.copytree(ROOT / folder, folder)
    rows = ["id,kind,height,girth,soil"]
    for number, noise in enumerate(np.random.default_rng(0).normal(size=60)):
        kind, soil = ("ash", "elm", "oak")[number % 3], ("clay", "sand")[number % 2]
        rows.append(
            f"{number},{kind},{15 + 8 * (number % 3) + noise:.1f},{2 + noise**2:.2f},{soil}"
        )
    Path("trees.csv").write_text("\n".join([*rows, "60,ash,14.2,?,sand", "61,,20.5,2.5,clay\n"]))
    photo = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(photo).line([(50, 50), (145, 50), (90, 165)], "navy", 9)
    photo.save("photo.jpg")
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@every_page
def test_blocks_run_and_print_what_is_quoted(page, readers_files):
    for block, printed in run_blocks(blocks_of(page.read_text("utf-8")), str(page)):
        assert block.output is None or matches(printed, block), f"line {block.line}:\n{printed}"
    for is_picture, target in LINK.findall(prose(page)):
        assert not is_picture or Path(Path(target).name).exists(), f"no block draws {target}"


@every_page
def test_links_and_paths_lead_somewhere(page):
    for _, target in LINK.findall(prose(page)):
        if not target.startswith("https://"):
            file, _, anchor = target.partition("#")
            destination = page.parent / (file or page.name)
            assert destination.exists(), target
            assert not anchor or anchor in anchors(destination), target
    for path in re.findall(r"`((?:benchmarks|docs|scripts|src|tests)/[\w/.]+)`", prose(page)):
        assert (ROOT / path).exists(), path


def test_the_readme_leads_to_every_page():
    linked = {ROOT / target for _, target in LINK.findall(prose(ROOT / "README.md"))}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_nothing_asks_pypi_for_tailrace():
    for path in [*PAGES, *ROOT.glob("src/**/*.py")]:
        text = path.read_text("utf-8")
        assert not re.search(r"pip install [^\n@`&#]*\btailrace\b(?![^\n`]*@)", text), path


@pytest.mark.parametrize(
    ("printed", "is_match"),
    [
        ("2 cost 0.105, or so", True),
        ("2 cost 0.106, or\nabout so", True),
        ("2 cost 0.11, or so", False),
        ("3 cost 0.105, or so", False),
        ("2 cost 0.105, or so and more", False),
    ],
)
def test_output_is_compared(printed, is_match):
    assert matches(printed, Block(1, "sh", "", True, "2 cost 0.105, ... so\n")) == is_match


@pytest.mark.parametrize(
    "text",
    [
        "```sh\necho pip install\n```",
        "```sh\nfalse\ntrue\n```",
        "<!-- not run: slow -->\n```sh\ntailrace train --epoch 3\n```",
        "<!-- not run: slow -->\n```python\nprint 3\n```",
        "```sh\npython benchmarks/absent.py\n```",
    ],
)
def test_a_wrong_block_fails(text):
    with pytest.raises((AssertionError, SyntaxError)):
        list(run_blocks(blocks_of(text), "page"))
