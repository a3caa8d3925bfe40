"""Train the book's three-class Iris model, check its shortcut for the boundaries, and save a picture."""

import argparse
from pathlib import Path

from . import check_shortcut, cyclic_lines


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m polyregions", description=__doc__)
    parser.add_argument("--output", type=Path, default="polyregions.png", help="the picture (default: %(default)s)")
    output = parser.parse_args(arguments).output
    if not output.parent.is_dir():
        parser.error(f"the folder {output.parent} does not exist")
    if output.suffix not in (".png", ".pdf", ".svg"):
        parser.error("--output must end in .png, .pdf or .svg")

    from .demo import book
    from .plot.book import demo_figure

    X, y = book.iris_training_set()
    model, window = book.train(X, y), book.book_window(X)
    lines, report = cyclic_lines(model), check_shortcut(model, window)
    print("The book's model on Iris\n")
    print("pair" + "".join(f"{f'y({x})':>9}" for x in window.xlim))
    for (first, second), line in lines.items():
        print(f"{first}_{second} " + "".join(f"{height:9.4f}" for height in line.y_at(window.xlim)))
    print(f"\n{report}\n")

    blobs, blob_classes = book.six_blobs()
    harder = check_shortcut(book.train(blobs, blob_classes, steps=500, rate=0.5), ((-4, 4), (-3, 3)))
    print(f"The same kind of model on six blobs\n\n{harder}\n")

    demo_figure(lines, book.SPECIES, (report, X, y), (harder, blobs, blob_classes)).savefig(output, dpi=110)
    print(f"Saved {output}")


if __name__ == "__main__":
    main()
