"""GeoJSON and ImageJ's ROIs, and what all masks of named segments share."""

import json

import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE
from skimage.measure import points_in_poly

from rugosity.core.errors import DamagedImageError, InvalidMaskError
from rugosity.io.masks.opening import open_mask
from rugosity.io.reading import open_image
from rugosity.io.source import Source
from rugosity.regions.grid import GridRegion
from rugosity.regions.shapes import LabelRegions, cut_regions
from tests.data import disc
from tests.io.masks.rows import assert_rows, codes, counts, scored
from tests.mask_files import feature, geojson, roi, roi_set, square

IMAGE = np.random.default_rng(0).integers(0, 999, (40, 50))
TUMOR = {"classification": {"name": "Tumor"}}
ANNOTATIONS = geojson(
    feature("Polygon", [square(2, 2, 22, 22), square(5, 5, 10, 10)], **TUMOR),
    feature("MultiPolygon", [[square(15, 15, 30, 30)], [square(25, 25, 35, 33)]], **TUMOR),
    feature("Polygon", [square(45, -5, 60, 4)], name="=edge, <b>", classification={"name": "Stroma"}),
    feature("Point", [3, 3], name="pin"),
)


def painted(*boxes, less=np.s_[:0]):
    mask = np.zeros(IMAGE.shape, bool)
    for box in boxes:
        mask[box] = True
    mask[less] = False
    return mask


MASKS = {
    "Tumor_1": painted(np.s_[2:22, 2:22], less=np.s_[5:10, 5:10]),
    "Tumor_2": painted(np.s_[15:30, 15:30], np.s_[25:33, 25:35]),
    "=edge, <b>": painted(np.s_[:4, 45:]),
}


def test_each_annotation_is_a_row_and_they_may_overlap():
    result = scored(IMAGE, ANNOTATIONS)
    assert_rows(result, IMAGE, MASKS)
    assert codes(result) == ["mask_beyond_image", "empty_segments"]


def test_without_labels_the_mask_is_their_union():
    assert_rows(scored(IMAGE, ANNOTATIONS, ["whole"]), IMAGE, {"whole": np.any(list(MASKS.values()), 0)})


@pytest.mark.parametrize(
    ("chosen", "ids"),
    [
        ("Tumor", ["Tumor_1", "Tumor_2"]),
        ("Stroma,Tumor_2", ["Tumor_2", "=edge, <b>"]),
        (["=edge, <b>", "absent"], ["=edge, <b>"]),
    ],
)
def test_mask_labels_picks_by_name_or_class(chosen, ids):
    assert list(counts(IMAGE, ANNOTATIONS, mask_labels=chosen)) == ids


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(InvalidMaskError, match=r"'tumour'.*'Tumor'"):
        scored(IMAGE, ANNOTATIONS, mask_labels="tumour")


def test_a_numbered_name_avoids_one_that_is_taken():
    named = (feature("Polygon", [square(0, 0, 3, 3)], name=name) for name in ("a", "a_1", "a"))
    assert list(counts(IMAGE, geojson(*named))) == ["a_2", "a_1", "a_3"]


@pytest.mark.parametrize("seed", range(5))
def test_rings_follow_the_even_odd_rule_across_the_edge(seed):
    rings = np.random.default_rng(seed).uniform(-15, 65, (3, 7, 2))
    centers = np.argwhere(np.ones(IMAGE.shape))[:, ::-1] + 0.5
    inside = sum(points_in_poly(centers, ring) for ring in rings).reshape(IMAGE.shape) % 2 == 1
    bare = json.dumps({"type": "Polygon", "coordinates": rings.tolist()}).encode()
    assert_rows(scored(IMAGE, bare), IMAGE, {"annotation": inside})


def test_a_grid_keeps_the_tiles_in_annotations_and_names_theirs():
    regions = scored(IMAGE, ANNOTATIONS, [{"kind": "grid", "width": 10, "height": 10}]).regions
    expected = {}
    for row, column in np.ndindex(4, 5):
        tiles = {name: mask[10 * row :, 10 * column :][:10, :10] for name, mask in MASKS.items()}
        if count := np.any(list(tiles.values()), 0).sum():
            expected[f"grid_r{row}_c{column}"] = count, max(tiles, key=lambda name: tiles[name].sum())
    assert {region.id: (region.pixel_count, region.segment) for region in regions} == expected


def test_a_tile_in_nested_annotations_is_in_the_inner_one():
    nested = geojson(
        feature("Polygon", [square(0, 0, 50, 40)], name="tissue"),
        feature("Polygon", [square(0, 0, 25, 40)], name="tumor"),
    )
    regions = scored(IMAGE, nested, [{"kind": "grid", "columns": 2}]).regions
    assert [region.segment for region in regions] == ["tumor", "tissue"]


def test_outlines_on_a_slide_are_rasterized_by_window_and_level():
    slide = open_image(Source(np.broadcast_to(np.uint8(0), (200_000, 200_000))), 10**12)
    cells = (feature("Polygon", [square(at, at, at + 16, at + 8)]) for at in range(0, 200_000, 400))
    drawing = open_mask(Source(geojson(*cells)), slide, 10**6, labels=True)
    _, segments = drawing.at(0, union=False)
    for region in (LabelRegions(), GridRegion(width=400, height=400)):
        assert [cut.mask.sum() for cut in cut_regions([region], segments.shape, None, segments)] == [
            128
        ] * 500
    window = drawing.segments(0, (50_000, 50_000), (4, 4)).union(np.s_[99:104, 98:110])
    assert np.argwhere(window)[[0, -1]].tolist() == [[1, 2], [2, 5]]


def test_qupaths_planes():
    stacked = geojson(
        feature("Polygon", [square(0, 0, 3, 3)], name="first"),
        feature("Polygon", [square(0, 0, 3, 3)], {"c": -1, "z": 2, "t": 0}, name="third"),
    )
    regions = scored(np.array([IMAGE] * 3), stacked, axes="ZYX").regions
    assert [(region.id, region.frame) for region in regions] == [("first", 0), ("third", 2)]


@pytest.mark.parametrize(
    ("mask", "error", "cause"),
    [
        (geojson(feature("Polygon", [square(60, 0, 90, 9)])), InvalidMaskError, "does not lie on the image"),
        (geojson(feature("Polygon", [square(0, 0, 1e300, 9)])), InvalidMaskError, "not an .x, y."),
        (geojson(feature("Polygon", [square(0, 0, np.nan, 9)])), InvalidMaskError, "not an .x, y."),
        (b'{"shapes": []}', InvalidMaskError, "not GeoJSON"),
        (ANNOTATIONS[:-9], DamagedImageError, "mask cannot be read"),
        (b"[" * 100_000, DamagedImageError, "mask cannot be read"),
        (roi(square(1, 1, 9, 9))[:70], DamagedImageError, "mask cannot be read"),
    ],
    ids=range(7),
)
def test_bad_outlines_are_refused(mask, error, cause):
    with pytest.raises(error, match=cause):
        scored(IMAGE, mask)


def test_imagejs_shapes():
    bounds = {"left": 4, "top": 6, "right": 34, "bottom": 27}
    path = np.float32([0, 2, 2, 1, 22, 2, 1, 22, 22, 1, 2, 22, 4, 0, 5, 5, 1, 10, 5, 1, 10, 10, 1, 5, 10, 4])
    rois = roi_set(
        roi(roitype=ROI_TYPE.RECT, name="box", **bounds),
        roi(roitype=ROI_TYPE.OVAL, name="oval", **bounds),
        roi(roitype=ROI_TYPE.RECT, multi_coordinates=path, shape_roi_size=path.size),
        roi(square(1, 1, 9, 9), roitype=ROI_TYPE.POLYLINE),
    )
    oval = np.pad(disc(21, 30), ((6, 13), (4, 16)))
    masks = {"box": painted(np.s_[6:27, 4:34]), "oval": oval, "file2": MASKS["Tumor_1"]}
    assert_rows(scored(IMAGE, rois), IMAGE, masks)


def test_curved_rois_have_their_curves_areas():
    rounded = roi(roitype=ROI_TYPE.RECT, right=40, bottom=40, rounded_rect_arc_size=30, name="a")
    assert counts(IMAGE, rounded)["a"] == pytest.approx(1600 - 900 + np.pi * 225, rel=0.01)
    angles = np.arange(6) * np.pi / 3
    knots = 20 + 18 * np.c_[np.cos(angles), np.sin(angles)]
    spline = roi(knots, options=ROI_OPTIONS.SPLINE_FIT | ROI_OPTIONS.SUB_PIXEL_RESOLUTION, name="a")
    assert counts(IMAGE, spline)["a"] == pytest.approx(np.pi * 18**2, rel=0.01)


HYPERSTACK = np.zeros((2, 3, 2, 8, 9))  # T, Z and C.


@pytest.mark.parametrize(
    ("position", "frames"),
    [
        ({}, list(range(12))),
        ({"z_position": 2}, [2, 3, 8, 9]),
        ({"c_position": 2, "z_position": 3, "t_position": 1}, [5]),
        ({"position": 8}, [7]),
    ],
)
def test_a_roi_lies_where_it_was_drawn(position, frames):
    regions = scored(HYPERSTACK, roi(square(1, 1, 4, 4), **position), axes="TZCYX").regions
    assert [region.frame for region in regions] == frames


def test_a_roi_serves_a_row_of_all_channels():
    mask = roi(square(1, 1, 4, 4), c_position=2, z_position=1, t_position=1)
    (region,) = scored(HYPERSTACK, mask, axes="TZCYX", channel="each").regions
    assert region.pixel_count == 9


def test_a_roi_past_the_stack_is_refused():
    with pytest.raises(InvalidMaskError, match="that the image does not have"):
        scored(HYPERSTACK, roi(square(1, 1, 4, 4), z_position=4), axes="TZCYX")


def test_the_tiles_of_a_long_outline_add_up_to_it():
    angles = np.linspace(0, 2 * np.pi, 3000)
    ring = 20 + (14 + 5 * np.sin(40 * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    centers = np.argwhere(np.ones(IMAGE.shape))[:, ::-1] + 0.5
    grid = [{"kind": "grid", "width": 7, "height": 3}]
    tiles = counts(IMAGE, geojson(feature("Polygon", [ring.tolist()])), regions=grid)
    assert sum(tiles.values()) == points_in_poly(centers, ring).sum()


def test_any_name_can_be_written():
    named = (feature("Polygon", [square(0, 0, 3, 3)], name=name) for name in ("a\ud800", "b" * 999))
    reply = json.loads(scored(IMAGE, geojson(*named)).model_dump_json())
    assert [region["id"] for region in reply["regions"]] == ["a?", "b" * 200]
