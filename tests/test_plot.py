import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgb
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import polyregions as pr

from .data import customers
from .heads import SQUARE, UNIT, from_sites, stripes
from .pictures import draw_stripes, drawn_points, fill_colours, layers, legend_texts, new_axes, pixel, render


@pytest.mark.parametrize(
    "colors", [["red", "blue"], {1: "blue", 0: "red"}, mpl.colors.ListedColormap(["red", "blue"]), "bwr_r"]
)
def test_regions_points_and_legend_agree(colors):
    ax, expected = draw_stripes(2, colors=colors), [to_rgb("red"), to_rgb("blue")]
    np.testing.assert_allclose(fill_colours(ax), 0.6 + 0.4 * np.array(expected))
    assert [tuple(points.get_facecolor()[0, :3]) for points in layers(ax, PathCollection)] == expected
    assert [to_rgb(handle.get_color()) for handle in ax.get_legend().legend_handles] == expected
    assert len({handle.get_marker() for handle in ax.get_legend().legend_handles}) == 2


@pytest.mark.parametrize(
    "labels", [[10, 20, 30], [-1, 0, 1], [-3, -2, -1], ["c", "a", "b"], [False, True], [0, 2000], [1, 0]]
)
def test_labels_change_no_pixel(labels):
    expected = render(draw_stripes(len(labels), legend=False))
    assert (render(draw_stripes(len(labels), labels, legend=False)) == expected).all()
    assert legend_texts(draw_stripes(len(labels), labels)) == list(map(str, labels))


@pytest.mark.parametrize(
    "y", [[0.0, 1.0, 2.0], torch.arange(3), np.eye(3), [[0], [1], [2]], pd.Series(list("abc"), dtype="category")]
)
def test_y_as_users_hold_it(y):
    assert (render(draw_stripes(3, list("abc"), y)) == render(draw_stripes(3, list("abc")))).all()


def test_y_may_lack_a_class_or_have_another():
    ax = draw_stripes(3, y=[0, 7, np.nan])
    assert legend_texts(ax) == ["0", "1", "2", "7"]
    assert [hasattr(handle, "get_marker") for handle in ax.get_legend().legend_handles] == [True, False, False, True]
    assert (len(fill_colours(ax)), len(drawn_points(ax))) == (3, 3)


def test_twelve_classes_and_a_narrower_window():
    ax = draw_stripes(12)
    assert len(set(fill_colours(ax))) == 12
    assert [len(lines.get_segments()) for lines in layers(ax, LineCollection)] == [11]
    assert fill_colours(draw_stripes(12, width=1.9)) == fill_colours(ax)[:2]
    assert fill_colours(pr.plot_regions(stripes(12), window=((9.5, 12), (0, 1)))) == fill_colours(ax)[9:]


@pytest.mark.parametrize("fill", [True, {"alpha": 1}])
def test_no_seam_and_no_pixel_of_a_losing_class(fill):
    model = [[-1, 0.3], [0, 0], [1, 0]], [0, -1, 0]
    ax = pr.plot_regions(model, window=SQUARE, ax=new_axes(), fill=fill, boundaries=False, legend=False)
    assert len(np.unique(render(ax)[70:400, 100:560].reshape(-1, 3), axis=0)) == 2


def test_holes_are_not_filled():
    ax = pr.plot_regions(lambda X: np.hypot(*X.T) > 0.5, window=SQUARE, ax=new_axes(), colors=["red", "blue"])
    assert pixel(ax, 0, 0).tolist() == pytest.approx([255, 153, 153], abs=1)


def test_layers_switch_and_style():
    ax = draw_stripes(3, fill=False, boundaries=False, points=False, legend=False)
    assert not ax.collections
    assert ax.get_legend() is None
    ax = draw_stripes(
        3,
        fill={"alpha": 1},
        boundaries={"lw": 3, "color": "w"},
        points={"s": [1, 2, 3], "ec": "r"},
        legend={"title": "t"},
    )
    assert layers(ax, PolyCollection)[0].get_alpha() == 1
    assert list(layers(ax, LineCollection)[0].get_linewidth()) == [3]
    assert [points.get_sizes()[0] for points in layers(ax, PathCollection)] == [1, 2, 3]
    assert ax.get_legend().get_title().get_text() == "t"
    assert len(layers(draw_stripes(3, points={"marker": "x", "c": "k"}), PathCollection)) == 1


def test_text_stays_text():
    labels = ["$5 to $10", "_other", "<b>$\\bad{$"]
    frame = pd.DataFrame({"$\\no{$": [0, 3], "b": [0, 1]})
    for ax in (
        pr.plot_regions(stripes(3), frame, labels=labels, ax=new_axes()),
        draw_stripes(3, names=labels, probability=2),
        pr.evaluate_grid(stripes(3), pr.Window.around(frame), labels=labels).plot(ax=new_axes()),
    ):
        assert legend_texts(ax) == labels
        assert not any(text.get_parse_math() for text in ax.get_legend().get_texts())
        assert render(ax).any()
    regions = pr.decision_regions(stripes(3), ((0, 3), (0, 1)), labels=labels)
    assert regions._repr_png_().startswith(b"\x89PNG")
    assert "$5 to $10" in repr(regions)
    assert not plt.get_fignums()


def test_current_axes_user_labels_and_global_style_are_kept():
    ax, style = plt.gca(), dict(mpl.rcParams)
    ax.set_xlabel("mine")
    assert pr.plot_regions(stripes(3), pd.DataFrame({"a": [0, 3], "b": [0, 1]})) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mine", "b")
    assert dict(mpl.rcParams) == style


def test_many_classes_get_names_inside_and_neighbours_differ():
    regions = pr.voronoi_regions(np.random.default_rng(0).random((70, 2)), UNIT)
    ax = regions.plot(ax=new_axes())
    colours = fill_colours(ax)
    assert all(colours[first] != colours[second] for first, second in regions.boundaries)
    assert ax.get_legend() is None
    assert len(ax.texts) > 40
    assert [str(label) for label in regions.label_at([text.get_position() for text in ax.texts])] == [
        text.get_text() for text in ax.texts
    ]


def test_the_best_plane_is_chosen_and_stated():
    X, y = load_wine(return_X_y=True)
    ax = pr.plot_regions(make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), X, y)
    assert "Separating plane: 100%" in ax.texts[0].get_text()
    X = np.random.default_rng(0).normal(size=(99, 4))[:, [0, 0, 0, 1, 1, 2, 3]] * [1, 1, 1, 1, 1, 1e3, 1e3]
    ax = pr.plot_regions(([[1, 0, 0, 0, 0, 0, 0]], [0]), np.r_[X, -X] + np.sign(np.r_[X, -X]), ax=new_axes())
    assert "standardised features: 100%" in ax.texts[0].get_text()
    X = np.random.default_rng(0).normal(size=(99, 6)) * [9, 5, 0.1, 0.1, 0.1, 0.1]
    assert "raw features: 100%" in pr.plot_regions((np.eye(2, 6), [0, 0]), X, ax=new_axes()).texts[0].get_text()


def test_mistakes_are_judged_on_the_real_input():
    X, y = np.array([[0, 0, 9], [1, 1, 0], [2, 0, -9], [3, 1, 0]]), [1, 0, 1, 1]
    model, window = ([[1, 0, 1]], [-1.5]), pr.Window.around(X)
    ax = pr.plot_regions(model, X, y, window=window, mistakes=True, points=False, ax=new_axes())
    assert drawn_points(ax) == [[2, 0]]
    assert ax.texts[0].get_text() == "Held fixed: x2 = 0"
    assert legend_texts(ax)[-1] == "misclassified"
    for within in (1, {2: 1}):
        assert drawn_points(pr.plot_regions(model, X, window=window, within=within, ax=new_axes())) == [[1, 1], [3, 1]]


@pytest.mark.parametrize("highlight", [[1], [False, True, False], [[1.5, 0.2]], torch.tensor([1])])
def test_highlight(highlight):
    assert drawn_points(draw_stripes(3, highlight=highlight, points=False)) == [[1.5, 0.2]]


def test_frame_with_text_through_its_pipeline():
    X, y = customers()
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler()), LogisticRegression()
    ).fit(X, y)
    ax = pr.plot_regions(model, X, y, window=pr.Window.around(X), within=0, mistakes=True, ax=new_axes())
    near = (X.city == "Lima") & ~X.member
    assert len(drawn_points(ax)) == near.sum() + (model.predict(X) != y)[near].sum()
    assert ax.texts[0].get_text() == "Held fixed: city = Lima, member = 0"
    assert "city = Lima" in pr.plot_regions(model, X, y, ax=new_axes()).texts[0].get_text().replace("\n", " ")


def test_a_points_own_island_is_drawn():
    X = np.array([[0, 0], [0.4321, 0.1234], [1, 1]])
    assert len(fill_colours(pr.plot_regions(lambda inputs: np.hypot(*(inputs - X[1]).T) < 1e-4, X))) == 2


def test_confidence_fades_and_probability_has_a_colour_bar():
    model = [[8, 0]], [0]
    faded = pr.plot_regions(model, window=SQUARE, confidence=True, ax=new_axes())
    assert pixel(faded, -0.02, 0).sum() > pixel(faded, -0.9, 0).sum() + 100
    for form in (model, lambda X: 8 * X[:, 0]):
        ax = pr.plot_regions(form, window=SQUARE, probability=0, ax=new_axes())
        np.testing.assert_allclose(ax.images[0].get_array()[7], 1 / (1 + np.exp(8 * (np.arange(300) - 149.5) / 150)))
        assert ax.figure.axes[1].get_ylabel() == "probability of 0"


@pytest.mark.parametrize("response", ["winner", "boundary", "confidence", "margin", "scores", "probabilities"])
def test_grids_are_drawn_the_right_way_up(response):
    ax = pr.evaluate_grid(([[0, 9]], [-7]), UNIT, resolution=(5, 3000), response=response).plot(ax=new_axes())
    assert (ax.get_xlim(), ax.get_ylim()) == UNIT
    if response == "winner":
        regions = pr.plot_regions(([[0, 9]], [-7]), window=UNIT, ax=new_axes())
        assert all(abs(pixel(ax, 0.3, y).astype(int) - pixel(regions, 0.3, y)).max() <= 1 for y in (0.1, 0.9))
    elif response != "scores":
        darkest = render(ax)[60:415, 200].sum(axis=1).argmin() + 60
        assert darkest == pytest.approx(ax.transData.transform((0, 7 / 9))[1], abs=3)


def test_shortcut_report_tells_its_parts_apart():
    report = pr.check_shortcut(([[1, 0], [-1, 0], [0, 1], [0, -1]], [0] * 4), SQUARE)
    ax = report.plot()
    assert {lines.get_label(): len(lines.get_segments()) for lines in layers(ax, LineCollection)} == {
        "real": 2,
        "phantom": 4,
        "missed": 2,
    }
    assert len({str(lines.get_linestyle()) for lines in layers(ax, LineCollection)}) == 3
    assert legend_texts(ax)[-3:] == ["real", "phantom", "missed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0, 1]}, "one label for each"),
        ({"colors": ["red"]}, "1 entries for 3"),
        ({"names": ["a"]}, "1 entries for 3"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        draw_stripes(3, **options)
    with pytest.raises(ValueError, match="Pass data"):
        pr.plot_regions(stripes(3))


def test_transparent_axes_and_a_second_picture():
    ax, X = new_axes(), np.random.default_rng(0).normal(size=(50, 3))
    ax.set_facecolor("none")
    for window in (None, pr.Window.around(X, (2, 0))):
        pr.plot_regions((np.eye(3), None), X, window=window, ax=ax, colors=["red"] * 3, points=False, boundaries=False)
    assert pixel(ax, 0, 0).tolist() == [255, 153, 153]
    assert (ax.get_xlabel(), len(ax.texts)) == ("x2", 1)


def test_a_colour_that_the_user_takes_is_not_given_twice():
    assert len(set(fill_colours(draw_stripes(3, colors={1: "#0072B2"})))) == 3


def test_points_coloured_by_value():
    ax = draw_stripes(3, points={"c": [0, 5, 10], "cmap": "gray"})
    assert [points.get_facecolor()[0, 0] for points in layers(ax, PathCollection)] == pytest.approx(
        [0, 0.5, 1], abs=0.01
    )


def test_incomplete_rows_are_drawn_and_counted():
    X, y = load_wine(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    ax = pr.plot_regions(make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()).fit(X, y), X, y)
    assert len(drawn_points(ax)) == len(X)
    assert "100% of the points" in ax.texts[0].get_text()


def test_options_for_each_point_follow_the_rows_that_are_drawn():
    X = np.array([[0.5, 0.5], [np.nan, 0], [1.5, 0.5], [2.5, 0.5]])
    options = {"s": [1, 2, 3, 4], "c": [0, 99, 5, 10], "cmap": "gray", "marker": "o"}
    (points,) = layers(pr.plot_regions(stripes(3), X, points=options, ax=new_axes()), PathCollection)
    drawn = np.c_[points.get_offsets()[:, 0], points.get_sizes(), points.get_facecolor()[:, 0]]
    np.testing.assert_allclose(sorted(drawn.tolist()), [[0.5, 1, 0], [1.5, 3, 0.5], [2.5, 4, 1]], atol=0.01)


def test_a_crowded_grid_gets_names_inside():
    sites = np.random.default_rng(0).random((40, 2))
    ax = pr.evaluate_grid(from_sites(sites), UNIT).plot()
    places = np.array([text.get_position() for text in ax.texts])
    assert len(places) > 25
    assert [int(text.get_text()) for text in ax.texts] == pr.voronoi_regions(sites, UNIT).label_at(places).tolist()


def test_points_are_in_place_and_small_in_a_pdf():
    X, sizes = np.random.default_rng(0).random((2000, 2)), []
    for points in (False, True):
        ax, pdf = pr.plot_regions(stripes(1), X, window=UNIT, points=points, ax=new_axes()), io.BytesIO()
        ax.figure.savefig(pdf, format="pdf")
        sizes.append(pdf.tell())
    assert sizes[1] - sizes[0] < 10 * len(X)
    (markers,) = layers(ax, PathCollection)
    ax.set_xlim(0.5, 0.501)
    assert abs(markers.get_offset_transform().transform(X) - ax.transData.transform(X)).max() < 0.0051


@pytest.mark.parametrize("set_first", [True, False])
def test_fill_and_boundaries_bend_with_a_log_axis(set_first):
    ax = new_axes()
    ax.set_yscale("log" if set_first else "linear")
    pr.plot_regions(([[-1, 1]], [0]), window=((1, 1000), (1, 1000)), ax=ax, legend=False)
    ax.set_yscale("log")
    assert (pixel(ax, 500, 300) == pixel(ax, 900, 2)).all()
    assert (pixel(ax, 500, 300) != pixel(ax, 500, 700)).any()
    (path,) = layers(ax, LineCollection)[0].get_paths()
    assert np.allclose(*path.vertices.T)
    assert abs(np.diff(ax.transData.transform(path.vertices), axis=0)).max() <= 4


def test_a_log_axis_starts_at_the_least_positive_point():
    ax = new_axes()
    ax.set_xscale("log")
    pr.plot_regions(([[1, 0]], [-50]), [[0.01, 0], [1000, 1]], ax=ax)
    assert ax.get_xlim() == pytest.approx((0.01, 1050), rel=1e-4)
