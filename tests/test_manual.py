import inspect
import re

import pytest

import polyregions as pr
from docs.examples import PAGES, ROOT, run_page


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows_and_links_resolve(page):
    text, results = page.read_text("utf-8"), list(run_page(page))
    assert len(results) == text.count("```python")
    assert [printed for printed, _ in results] == [stated for _, stated in results]
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in pr.__all__ if f"`{name}" not in reference] == []


def test_every_public_docstring_says_what_it_returns_and_raises():
    model = [[1, 0]], [0]
    reports = pr.check_shortcut(model), pr.check_shortcut(model, ((0, 1), (0, 1)))
    public = [*(getattr(pr, name) for name in pr.__all__), *map(type, reports)]
    methods = [
        getattr(kind, name)
        for kind in filter(inspect.isclass, public)
        for name in vars(kind)
        if name[0] != "_" and not hasattr(dict, name)
    ]
    functions = [each for each in public + methods if inspect.isfunction(each) or inspect.ismethod(each)]
    assert len(functions) > 25
    assert [
        each for each in functions if not re.search(r"Returns\n-+\n.*Raises\n-+\n", inspect.getdoc(each), re.S)
    ] == []
