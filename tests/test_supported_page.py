import runpy
from pathlib import Path


def test_the_page_of_supported_names_is_current():
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "list_supported.py"))
    current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert current, "run `python scripts/list_supported.py`"
