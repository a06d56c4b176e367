"""A slide's pieces give one table, wherever they run and however often the run is interrupted."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest

import rugosity
from rugosity.core.errors import TooManyRegionsError
from rugosity.operations.score.batch import record, table_for
from rugosity.operations.score.options import ScoreOptions
from tests.cli.conftest import cli  # noqa: F401
from tests.servers import Server
from tests.slide_files import annotations, section, square, write_pyramid

GRID = "grid:width=16:height=16:tissue=0.5"
FLAGS = ("-m", "first_order", "--region", GRID)
HOLED = annotations(tumor=[square(300, 200, 300), square(400, 300, 50)], stroma=[square(900, 150, 99.5)])


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    path = tmp_path_factory.mktemp("slides") / "section.svs"
    return path, write_pyramid(path, section())[0]


@pytest.fixture(scope="module")
def expected(slide):
    return rugosity.score(slide[1], "first_order", regions=[GRID], spacing=0.0005)


def table(name, result):
    options = ScoreOptions(measures=["first_order"])
    return table_for(options).header() + record(rugosity.BatchItem.of(0, name, result), options, "csv")


def test_pieces_come_in_order_and_join_to_the_entire_result(slide, expected):
    items = list(rugosity.score_pieces([slide[0]], "first_order", regions=[GRID]))
    assert [item.result.piece.index for item in items] == list(range(7))
    assert [row for item in items for row in item.result.regions] == expected.regions
    with ThreadPoolExecutor(2) as executor:
        for engine in (rugosity.Engine(), rugosity.Engine(executor=executor)):
            result = engine.score(slide[0], "first_order", regions=[GRID])
            assert (result.regions, result.piece, result.warnings) == (expected.regions, None, [])
    batch = list(rugosity.score_batch([slide[0], slide[0]], "first_order", regions=[GRID]))
    assert [item.result.regions for item in batch] == [expected.regions] * 2


def test_only_a_reply_that_is_held_entire_is_limited(slide):
    engine = rugosity.Engine(rugosity.Limits(max_regions=1100))
    with pytest.raises(TooManyRegionsError, match="score_pieces"):
        engine.score(slide[0], "first_order", regions=[GRID])
    (item,) = engine.score_batch([slide[0]], "first_order", regions=[GRID])
    assert item.error.code == "too_many_regions"
    assert all(item.result for item in engine.score_pieces([slide[0]], "first_order", regions=[GRID]))


@pytest.mark.parametrize("upgraded", [False, True])
def test_an_interrupted_slide_resumes_at_its_piece(cli, slide, expected, tmp_path, monkeypatch, upgraded):  # noqa: F811
    from rugosity.cli.journal import Journal

    add, added = Journal.add, []

    def interrupted(self, *entry, **more):
        added.append(entry)
        if len(added) == 3:
            raise rugosity.InputError("Interrupted.")
        add(self, *entry, **more)

    monkeypatch.setattr(Journal, "add", interrupted)
    assert cli("score", slide[0], *FLAGS, "-o", "t.csv").status
    if upgraded:  # Other code may divide the slide elsewhere, so it starts again.
        monkeypatch.setattr("rugosity.cli.score_run.build_id", lambda: "other")
    assert cli("score", slide[0], *FLAGS, "-o", "t.csv").status == 0
    assert len(added) == 3 + (7 if upgraded else 5)
    assert (tmp_path / "t.csv").read_bytes() == table(str(slide[0]), expected)
    assert cli("score", slide[0], *FLAGS).out.encode() == table(str(slide[0]), expected)


def test_a_bare_slide_has_one_row_that_says_so(cli, tmp_path):  # noqa: F811
    write_pyramid(tmp_path / "glass.svs", np.full((1100, 1500, 3), 240, np.uint8))
    _, row = cli("score", "glass.svs", *FLAGS).out.splitlines()
    assert "no_regions" in row


def test_a_server_streams_a_slide_and_a_client_sends_a_larger_one_in_windows(slide, expected, tmp_path):
    larger = tmp_path / "larger.svs"
    larger.write_bytes(slide[0].read_bytes() + bytes(5_000_000))
    with Server(tmp_path, max_request_bytes=5_000_000, max_regions=1100) as server:
        files = {"image": ("a.svs", slide[0].read_bytes() + bytes(2**21))}
        for route in ("/v1/score", "/v1/score/batch"):
            reply = server.http.post(
                route, files=files, params={"measure": "first_order", "region": GRID, "format": "csv"}
            )
            assert reply.content == table("a.svs", expected)
            assert reply.headers["transfer-encoding"] == "chunked"
        with rugosity.Client(server.url) as client:
            for path in (slide[0], larger):
                assert client.score(path, "first_order", regions=[GRID]).regions == expected.regions
            for channel in ("each", "eosin"):
                fields = {"regions": ["labels"], "preprocess": ["gradient"], "channel": channel, "level": 1}
                remote, local = (
                    calls.score(larger, "first_order", HOLED, **fields) for calls in (client, rugosity)
                )
                assert remote == local


def test_geojson_has_each_rows_shape_and_measurements(cli, slide, tmp_path):  # noqa: F811
    (tmp_path / "drawn.geojson").write_bytes(HOLED)
    regions = ("--region", "labels", "--region", "grid:width=256:height=256")
    assert (
        cli(
            "score", slide[0], "-m", "first_order", "--mask", "drawn.geojson", *regions, "-o", "out.geojson"
        ).status
        == 0
    )
    written = (tmp_path / "out.geojson").read_bytes()
    result = rugosity.score(slide[0], "first_order", HOLED, regions=regions[1::2])
    assert written == rugosity.to_geojson(result, slide[0], HOLED)
    tumor, _, tile, *_ = json.loads(written)["features"]
    assert tumor["geometry"]["coordinates"] == [
        [*ring, ring[0]] for ring in (square(300, 200, 300), square(400, 300, 50))
    ]
    assert tumor["properties"]["measurements"] == {"pixel_count": 87500, **result.regions[0].features}
    assert (tile["properties"]["objectType"], tile["properties"]["classification"]) == (
        "tile",
        {"name": "tumor"},
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["drawn.geojson", "out.geojson"]


def test_a_heat_map_colors_the_tissue_alone(cli, slide, tmp_path):  # noqa: F811
    assert cli("score", slide[0], *FLAGS, "--heat-map", "first_order__entropy", "-o", "map.png").status == 0
    picture = np.asarray(PIL.Image.open(io.BytesIO((tmp_path / "map.png").read_bytes())))
    em = 1500 // 70
    changed = np.ptp(picture[3 * em :, em:][:1100, :1500], axis=2) > 0
    assert changed[128:640, 256:1280].mean() == pytest.approx(31 / 32, abs=0.002)
    assert changed.sum() == changed[128:640, 256:1280].sum()
    assert (
        "Did you mean" in cli("score", slide[0], *FLAGS, "--heat-map", "first_order_mean", "-o", "b.png").err
    )


def test_a_models_prediction_is_a_class_and_a_heat_map(slide, expected):
    frame = rugosity.to_frame(expected)[::20]
    frame = frame.assign(label=np.where(frame["first_order__mean"] < 150, "dark", "pale"))
    model = rugosity.train(frame[["first_order__mean", "label"]])
    result = rugosity.score(slide[0], model=model, regions=["grid:width=128:height=128:tissue=0.5"])
    shown = json.loads(rugosity.to_geojson(result, slide[0]))["features"]
    assert [each["properties"]["classification"]["name"] for each in shown] == [
        row.prediction.label for row in result.regions
    ]
    assert len({rugosity.heat_map(result, key, slide[0]) for key in ("prediction", "probability_dark")}) == 2
