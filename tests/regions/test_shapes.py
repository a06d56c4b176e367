from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy.ndimage import find_objects

from rugosity.core.errors import InvalidOptionsError
from rugosity.io import labels as labels_module
from rugosity.regions import shapes as shapes_module
from rugosity.regions.grid import GridRegion
from rugosity.regions.shapes import Region, cut_regions, region_sizes
from tests.data import disc

REGIONS = TypeAdapter(list[Region])
SHAPE = (10, 14)
BOX = {"kind": "box", "x": 2, "y": 1, "width": 5, "height": 7}


def surveyed(labels, mask):
    return None if labels is None else labels_module.Labels(labels, mask)


def cut(*regions, shape=SHAPE, mask=None, labels=None):
    return list(cut_regions(REGIONS.validate_python(regions), shape, mask, surveyed(labels, mask)))


def sizes(*regions, shape=SHAPE, mask=None, labels=None):
    return region_sizes(REGIONS.validate_python(regions), shape, mask, surveyed(labels, mask))


def painted(piece):
    canvas = np.zeros(SHAPE, int)
    canvas[piece.box.slices] = True if piece.mask is None else piece.mask
    return canvas


def polygon(*points):
    return {"kind": "polygon", "points": points}


def holds(points, x, y):
    """The even-odd rule in exact arithmetic."""
    corners = [tuple(map(Fraction, point)) for point in points]
    edges = zip(corners, corners[1:] + corners[:1], strict=True)
    return (
        sum(
            (y0 <= y) != (y1 <= y) and x0 + (y - y0) * (x1 - x0) / (y1 - y0) <= x
            for (x0, y0), (x1, y1) in edges
        )
        % 2
    )


def test_whole_keeps_the_images_box_under_a_mask():
    mask = np.pad(disc(6, 10), 2)
    (piece,) = cut({"kind": "whole"}, mask=mask)
    assert (piece.id, piece.box.model_dump()) == ("whole", {"x": 0, "y": 0, "width": 14, "height": 10})
    assert np.array_equal(piece.mask, mask)
    assert sizes({"kind": "whole"}, mask=mask) == [(1, 10, 14, mask.sum())]
    assert cut({"kind": "whole"})[0].mask is None


@pytest.mark.parametrize("mask", [None, disc(*SHAPE)])
def test_a_rectangle_polygon_is_its_box(mask):
    rectangle = polygon([2, 1], [7, 1], [7, 8], [2, 8])
    box, outline = cut(BOX, rectangle, mask=mask)
    assert box.box == outline.box
    assert np.array_equal(painted(box), painted(outline))
    assert sizes(BOX, mask=mask) == sizes(rectangle, mask=mask) == [(1, 7, 5, painted(box).sum())]


@pytest.mark.parametrize("seed", range(12))
def test_a_polygon_follows_the_even_odd_rule_at_pixel_centers(seed):
    # Corners on half pixels put many centers exactly on an edge.
    points = (np.random.default_rng(seed).integers(0, [29, 21], (3 + seed // 2, 2)) / 2).tolist()
    half = Fraction(1, 2)
    expected = [[holds(points, x + half, y + half) for x in range(14)] for y in range(10)]
    assert painted(cut(polygon(*points))[0]).tolist() == expected
    assert painted(cut(polygon(*points[::-1]))[0]).tolist() == expected


def test_polygons_that_share_edges_share_no_pixel():
    corners = [[0, 0], [14, 0], [14, 10], [0, 10]]
    fan = cut(*(polygon([4.5, 4.5], corners[index - 1], corners[index]) for index in range(4)))
    assert (sum(map(painted, fan)) == 1).all()


@pytest.mark.parametrize(
    ("grid", "heights", "widths"),
    [
        ({"rows": 3, "columns": 4}, [3, 3, 4], [3, 4, 3, 4]),
        ({"height": 5, "width": 4}, [5, 5], [4, 4, 4, 2]),
        ({"rows": 2, "width": 100}, [5, 5], [14]),
        ({"columns": 14}, [10], [1] * 14),
    ],
)
def test_a_grid_covers_every_pixel_once(grid, heights, widths):
    cells = cut({"kind": "grid", **grid})
    shapes = [(cell.box.height, cell.box.width) for cell in cells]
    assert shapes == [(height, width) for height in heights for width in widths]
    assert (sum(map(painted, cells)) == 1).all()
    assert cells[-1].id == f"grid_r{len(heights) - 1}_c{len(widths) - 1}"
    assert {(height, width): count for count, height, width, _ in sizes({"kind": "grid", **grid})} == Counter(
        shapes
    )


def test_a_huge_grid_is_sized_without_being_listed():
    assert sizes({"kind": "grid", "width": 1, "height": 1}, shape=(10**6, 10**6)) == [(10**12, 1, 1, 1)]


@pytest.mark.parametrize(
    "values", [np.arange(5, dtype=np.uint8), [-7, 0, 3, 2**62], np.float32([0, 1, 2, 70000]), [False, True]]
)
def test_each_label_is_a_region_named_for_its_number(values, monkeypatch):
    monkeypatch.setattr(labels_module, "_BAND_PIXELS", 45)
    labels = np.pad(np.random.default_rng(0).choice(values, (3, 5)).repeat(2, 0).repeat(2, 1), 2)
    numbers = [int(value) for value in np.unique(labels) if value]
    mask = disc(*SHAPE)
    pieces = cut({"kind": "labels"}, labels=labels, mask=mask)
    assert [piece.id for piece in pieces] == list(map(str, numbers))
    expected = Counter()
    for number, piece in zip(numbers, pieces, strict=True):
        rows, columns = np.nonzero(labels == number)
        assert piece.box.slices == np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        assert np.array_equal(painted(piece), (labels == number) & mask)
        expected[piece.box.height, piece.box.width, rows.size] += 1
    # Small regions of like sides are sized as their mean, rounded up.
    found = np.array(sizes({"kind": "labels"}, labels=labels))
    exact = np.sum(list(expected.elements()), axis=0)
    assert found[:, 0].sum() == len(numbers)
    assert set(found[:, 0] @ found[:, 1:] - exact) <= set(range(len(numbers)))
    monkeypatch.setattr(shapes_module, "_CELL_PIXELS", 0)
    assert Counter(size[1:] for size in sizes({"kind": "labels"}, labels=labels)) == expected


def test_a_blank_label_image_has_no_regions():
    blank = np.zeros(SHAPE, np.uint16)
    assert cut({"kind": "labels"}, labels=blank) == sizes({"kind": "labels"}, labels=blank) == []


def test_default_ids_are_numbered_only_where_a_kind_repeats():
    regions = [BOX, {**BOX, "id": "weld"}, BOX, {"kind": "grid", "rows": 1}, {"kind": "labels", "id": "cell"}]
    pieces = cut(*regions, labels=np.full(SHAPE, 9))
    assert [piece.id for piece in pieces] == ["box_1", "weld", "box_3", "grid_r0_c0", "cell_9"]


@pytest.mark.parametrize("check", [cut, sizes])
@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ([{**BOX, "x": 10}], "5×7 pixels at x=10, y=1.*14×10 image"),
        ([{**BOX, "y": 4}], "14×10 image"),
        ([polygon([-1, 0], [5, 0], [5, 5])], "14×10 image"),
        ([polygon([0.1, 0.1], [0.4, 0.1], [0.4, 0.4])], "too thin"),
        ([{"kind": "grid", "rows": 11}], "11 rows.*14×10"),
        ([{"kind": "labels"}], "needs a label image"),
        ([{"kind": "whole"}, {**BOX, "id": "whole"}], "named 'whole'"),
    ],
)
def test_a_region_that_cannot_be_cut_is_refused(check, regions, message):
    with pytest.raises(InvalidOptionsError, match=message):
        check(*regions)


def test_an_id_may_not_repeat_a_labels_number():
    with pytest.raises(InvalidOptionsError, match="named '9'"):
        cut({**BOX, "id": "9"}, {"kind": "labels"}, labels=np.full(SHAPE, 9))


@pytest.mark.parametrize(
    "region",
    [
        {"kind": "grid"},
        {"kind": "grid", "rows": 2, "height": 4},
        polygon([0, 0], [1, 1]),
        {**BOX, "width": 0},
    ],
)
def test_a_senseless_region_is_refused(region):
    with pytest.raises(ValidationError):
        REGIONS.validate_python([region])


def test_a_grid_counts_each_cells_inside_pixels():
    mask = np.zeros((10, 9), bool)
    mask[:5, :4] = True
    sizes = region_sizes([GridRegion(height=5, width=4)], mask.shape, mask, None)
    assert sorted(sizes) == [(1, 5, 4, 20), (2, 5, 1, 0), (3, 5, 4, 0)]


VOLUME = (5, *SHAPE)


@pytest.mark.parametrize(
    ("region", "ids", "first"),
    [
        ({"kind": "whole"}, ["whole"], np.s_[0:5, 0:10, 0:14]),
        (BOX, ["box"], np.s_[0:5, 1:8, 2:7]),
        ({**BOX, "z": 1, "depth": 2}, ["box"], np.s_[1:3, 1:8, 2:7]),
        (polygon((2, 1), (7, 1), (7, 8), (2, 8)), ["polygon"], np.s_[0:5, 1:8, 2:7]),
        ({"kind": "grid", "rows": 2}, ["grid_r0_c0", "grid_r1_c0"], np.s_[0:5, 0:5, 0:14]),
        ({"kind": "grid", "depth": 3}, ["grid_l0_r0_c0", "grid_l1_r0_c0"], np.s_[0:3, 0:10, 0:14]),
    ],
)
def test_regions_of_a_volume(region, ids, first):
    mask = np.random.default_rng(0).random(VOLUME) < 0.5
    pieces = cut(region, shape=VOLUME, mask=mask)
    assert ([piece.id for piece in pieces], pieces[0].box.slices) == (ids, first)
    assert all(np.array_equal(piece.mask, mask[piece.box.slices]) for piece in pieces)
    expected = Counter((*piece.mask.shape, piece.mask.sum()) for piece in pieces)
    assert {size[1:]: size[0] for size in sizes(region, shape=VOLUME, mask=mask)} == expected


def test_labels_of_a_volume_have_scipys_boxes(monkeypatch):
    monkeypatch.setattr(labels_module, "_BAND_PIXELS", 45)
    labels = np.random.default_rng(0).integers(0, 200, VOLUME)
    boxes = {str(label): box for label, box in enumerate(find_objects(labels), 1) if box}
    pieces = cut({"kind": "labels"}, shape=VOLUME, labels=labels)
    assert {piece.id: piece.box.slices for piece in pieces} == boxes
    assert all(np.array_equal(piece.mask, labels[piece.box.slices] == int(piece.id)) for piece in pieces)


@pytest.mark.parametrize(
    ("region", "shape", "cause"),
    [
        ({**BOX, "z": 0}, SHAPE, "dimensions"),
        ({"kind": "grid", "layers": 1}, SHAPE, "dimensions"),
        ({**BOX, "z": 4, "depth": 2}, VOLUME, "5 slices"),
        ({"kind": "grid", "layers": 6}, VOLUME, "5 slices"),
    ],
)
def test_a_depth_must_fit(region, shape, cause):
    with pytest.raises(InvalidOptionsError, match=cause):
        sizes(region, shape=shape)
