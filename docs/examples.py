"""Run the manual's examples. As `python -m docs.examples`, regenerate every picture.

A picture that follows a code block is that block's figure. A `text` block that follows one is what it prints.
"""

import contextlib
import io
import re
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import polyregions as pr
from polyregions.__main__ import main as demo

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?(?:\n!\[[^\n]*?\]\((.*?)\))?", re.M | re.S)


def run_page(page, save=False):
    """Run a page's blocks in one namespace. Yields what each printed, and what the page says it prints."""
    namespace = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for code, expected, picture in EXAMPLE.findall(page.read_text("utf-8")):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(code, page.name, "exec"), namespace)
            if picture and save:
                plt.savefig(page.parent / picture, dpi=100, bbox_inches="tight")
            plt.close("all")
            yield printed.getvalue(), expected


def lead_picture(path):
    """A detail of both default pictures, in the same colours. Rings mark points that the grid puts in another class."""
    from sklearn.datasets import load_wine
    from sklearn.inspection import DecisionBoundaryDisplay
    from sklearn.tree import DecisionTreeClassifier

    X, y = load_wine(return_X_y=True)
    X = X[:, [0, 10]]
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    figure, (sampled, exact) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained", sharex=True, sharey=True)
    colours = ["#0072B2", "#E69F00", "#009E73"]
    display = DecisionBoundaryDisplay.from_estimator(model, X, ax=sampled, multiclass_colors=colours)
    column, row = abs(X[:, :1] - display.xx0[0]).argmin(axis=1), abs(X[:, 1:] - display.xx1[:, 0]).argmin(axis=1)
    is_lost = display.response[row, column].argmax(axis=1) != model.predict(X)
    shown = {"window": ((12.2, 14.2), (0.55, 1.15)), "legend": False, "highlight": is_lost}
    pr.plot_regions(model, X, y, ax=sampled, fill=False, boundaries=False, **shown)
    pr.plot_regions(model, X, y, ax=exact, **shown)
    sampled.set(title="scikit-learn's default plot of a tree", xlabel="alcohol", ylabel="hue")
    exact.set(title="The tree's real regions", xlabel="alcohol")
    figure.savefig(path, dpi=90)
    plt.close(figure)


if __name__ == "__main__":
    plt.switch_backend("Agg")
    lead_picture(ROOT / "docs/images/lead.png")
    demo(["--output", str(ROOT / "docs/images/demo.png")])
    for each in PAGES:
        for found, stated in run_page(each, save=True):
            if found != stated:
                print(f"{each.name} should show:\n{found}")
