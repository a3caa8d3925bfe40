import re

import pytest

import polyregions as pr
from docs.examples import PAGES, ROOT, run_page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows_and_links_resolve(page):
    text, results = page.read_text("utf-8"), list(run_page(page))
    assert len(results) == text.count("```python")
    assert [printed for printed, _ in results] == [stated for _, stated in results]
    assert all((page.parent / target).exists() for target in re.findall(r"\]\((?!http)([^)#]+)", text))


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in pr.__all__ if f"`{name}" not in reference] == []
