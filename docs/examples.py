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
                plt.savefig(page.parent / picture, dpi=80, bbox_inches="tight")
            plt.close("all")
            yield printed.getvalue(), expected


def lead_picture(path):
    from sklearn.datasets import make_blobs
    from sklearn.linear_model import LogisticRegression

    X, y = make_blobs(140, centers=7, cluster_std=0.9, random_state=11)
    model, window = LogisticRegression(max_iter=1000).fit(X, y), pr.Window.around(X)
    figure, (sampled, exact) = plt.subplots(1, 2, figsize=(10, 3.7), layout="constrained")
    pr.evaluate_grid(model, window, resolution=40).plot(ax=sampled, legend=False)
    pr.plot_regions(model, X, y, ax=sampled, fill=False, boundaries=False, legend=False)
    pr.plot_regions(model, X, y, ax=exact, legend=False)
    sampled.set(title="Sampled on a 40 × 40 grid", xticks=[], yticks=[])
    exact.set(title="Exact, from the weights", xticks=[], yticks=[])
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
