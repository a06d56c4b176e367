import io
import json
import os
import signal
import subprocess

import pandas as pd
import pytest

import rugosity
from tests.data import disc
from tests.servers import RUGOSITY, eventually, noise, png

MASK = png(disc(32, 32))


@pytest.fixture
def folder(save):
    for seed, name in enumerate(["a.png", "deep/B.PNG", "deep/1.2.840"]):
        save(f"in/{name}", png(noise(32, seed)))
    for name in ("notes.txt", ".DS_Store", "Thumbs.db"):
        save(f"in/{name}", b"not an image")
    return ["in/a.png", "in/deep/1.2.840", "in/deep/B.PNG"]


def test_a_folder_becomes_one_table(cli, folder, tmp_path):
    (tmp_path / "in/deep/loop").symlink_to(tmp_path / "in")
    assert cli("score", "in", "in/a.png", "-o", "out/table.csv").status == 0
    table = pd.read_csv("out/table.csv")
    assert table["file"].tolist() == folder
    assert table["lempel_ziv"].tolist() == [
        rugosity.score(name).regions[0].features["lempel_ziv"] for name in folder
    ]
    assert cli("score", "in").out.encode() == (tmp_path / "out/table.csv").read_bytes()
    assert [json.loads(line)["file"] for line in cli("score", "in", "--json").out.splitlines()] == folder


@pytest.mark.parametrize("masks", ["masks", "in", "in/masks"])
def test_an_image_without_its_mask_fails_and_is_listed(cli, folder, save, masks):
    for name in ("a_mask.png", "b_mask.tif"):
        save(f"{masks}/{name}", MASK)
    finished = cli("score", "in", "--masks", masks)
    table = pd.read_csv(io.StringIO(finished.out))
    assert table["file"].tolist() == folder
    assert table["pixel_count"].fillna(0).tolist() == [disc(32, 32).sum(), 0, disc(32, 32).sum()]
    assert finished.status == 1
    assert "1 of 3 files failed:\n  in/deep/1.2.840: No mask" in finished.err


def test_one_mask_serves_all(cli, folder, save):
    finished = cli(
        "score", "in", "--mask", save("in/disc.png", MASK), "--region", "labels", "--preprocess", "sobel"
    )
    assert pd.read_csv(io.StringIO(finished.out))["pixel_count"].tolist() == [disc(32, 32).sum()] * 3


def test_a_terminal_gets_a_table_in_which_names_stay_text(cli, folder, save):
    save("in/[red]\x1b[2J_mask.png", MASK)
    save("in/a_mask.png", MASK)
    several = cli("score", "in", "--defects", terminal=True)
    assert "[red]\\x1b[2J_mask.png" in several.out
    assert "higuchi_landscape__vertical" in several.out
    assert "--masks" in several.err
    assert "none: No block" in cli("score", "in/a.png", "-m", "first_order:scales=1,99", terminal=True).out


def test_running_again_retries_failures_and_adds_new_and_changed_files(
    cli, folder, save, tmp_path, monkeypatch
):
    save("in/c.png", png(noise(32))[:99])
    assert cli("score", "in", "-o", "table.csv").status == 1
    for seed, name in enumerate(["a.png", "c.png", "d.png"]):
        save(f"in/{name}", png(noise(40, seed)))
    again = cli("score", "in", "-o", "table.csv")
    assert (again.status, "2 of 5 files are already there" in again.err) == (0, True)
    whole = (tmp_path / "table.csv").read_bytes()
    assert whole == cli("score", "in").out.encode()
    monkeypatch.chdir("in")
    assert cli("score", tmp_path / "in/d.png", "deep", "-o", "../table.csv").status == 0
    assert len(pd.read_csv("../table.csv")) == 5


def test_moved_files_never_repeat_their_rows(cli, folder, save, tmp_path):
    save("in/broken.png", b"text")
    cli("score", "in", "-o", "table.csv")
    (tmp_path / "in/broken.png").unlink()
    assert cli("score", "in", "-o", "table.csv").status == 0
    (tmp_path / "in").rename("moved")
    assert "no longer there" in cli("score", "moved", "-o", "table.csv").err
    assert pd.read_csv("table.csv")["file"].tolist() == folder


def test_never_mixes_or_overwrites_unasked(cli, folder, save, tmp_path):
    save("theirs.csv", b"precious")
    assert "already exists" in cli("score", "in", "-o", "theirs.csv").err
    assert (tmp_path / "theirs.csv").read_bytes() == b"precious"
    cli("score", "in", "-o", "table.csv")
    ours = (tmp_path / "table.csv").read_bytes()
    for other in (["-m", "first_order"], ["--preprocess", "sobel"], ["--mask", save("m.png", MASK)]):
        assert "other options" in cli("score", "in", "-o", "table.csv", *other).err
    for edited in (ours + b"my note\r\n", ours.replace(b"whole", b"WHOLE"), ours[:-9], ours):
        save("table.csv", edited)
        assert ("has been changed" in cli("score", "in", "-o", "table.csv").err) == (edited != ours)
        assert (tmp_path / "table.csv").read_bytes() == edited
    assert cli("score", "in", "-o", "theirs.csv", "--overwrite").status == 0
    assert (tmp_path / "theirs.csv").read_bytes() == ours


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_loses_and_repeats_no_row(cli, save, tmp_path, stop):
    names = [save(f"in/{seed:02}.png", png(noise(90, seed))).name for seed in range(40)]
    arguments, table = (
        ["score", "in", "-m", "fuzzy_entropy", "--region", "whole", "--region", "grid:rows=9", "-o", "t.csv"],
        tmp_path / "t.csv",
    )
    with subprocess.Popen([*RUGOSITY, *arguments], cwd=tmp_path) as run:
        eventually(lambda: table.exists() and table.read_bytes().count(b"\n") > 30, 120)
        assert "Another run" in cli(*arguments).err
        run.send_signal(stop)
    assert run.returncode in (130, -signal.SIGKILL)
    table.write_bytes(table.read_bytes()[:-7])  # As if it had died in the middle of a row.
    finished = subprocess.run(
        [*RUGOSITY, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "Continuing" in finished.stderr
    rows = pd.read_csv(table)
    assert rows["file"].tolist() == [f"in/{name}" for name in names for _ in range(10)]
    assert rows["error"].isna().all()


def test_an_image_that_was_not_inspected_fails_every_run(cli, save):
    save("in/black.png", png(noise(96) * 0))
    for _ in range(2):
        finished = cli("score", "in", "-m", "first_order", "--defects", "-o", "t.csv")
        assert (finished.status, "1 of 1 files failed:\n  in/black.png" in finished.err) == (1, True)
        assert pd.read_csv("t.csv")["defect_found"].isna().tolist() == [True]


def test_a_server_gives_the_same_table(cli, folder, server):
    assert cli("score", "in", "--server", server.url) == cli("score", "in")


def test_small_files_share_requests_and_workers_without_changing_the_table(cli, save, server, tmp_path):
    for seed in range(150):
        save(f"in/{seed:03}.png", png(noise(32, seed)))
        save(f"masks/{seed:03}.png", MASK)
    for name, content in {"040": b"", "060": b"text", "080": png(noise(900)), "100": MASK[:60]}.items():
        save(f"in/{name}.png", content)
    (tmp_path / "masks/120.png").unlink()
    arguments, before = ["score", "in", "--masks", "masks"], len(server.log())
    there = cli(*arguments, "--server", server.url)
    assert "/v1/score/batch" in {line.get("route") for line in server.log()[before:]}
    here = subprocess.run([*RUGOSITY, *arguments], capture_output=True)
    assert (there.status, there.out, there.err) == (1, here.stdout.decode(), here.stderr.decode())
    assert "5 of 150 files failed" in there.err


@pytest.mark.rebuilds
def test_a_first_run_compiles_only_what_it_uses_and_outside_the_deadline(save, tmp_path):
    for seed in range(20):
        save(f"in/{seed}.png", png(noise(32, seed)))
    settings = {"RUGOSITY_CACHE_DIR": str(tmp_path / "cache"), "RUGOSITY_DEADLINE_SECONDS": "1"}
    command = [*RUGOSITY, "score", tmp_path / "in", "-m", "permutation_entropy"]
    subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
    compiled = [file.name for file in (tmp_path / "cache").iterdir()]
    assert 0 < len(compiled) < 15
    assert not [name for name in compiled if "texture" in name or "operations" in name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "no file or folder"),
        (["empty"], "No image"),
        (["in", "-m", "glmc"], "Did you mean 'glcm'"),
        (["in", "-o", "table.xlsx"], ".csv"),
    ],
)
def test_mistakes_are_explained(cli, folder, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    finished = cli("score", *arguments)
    assert (finished.status, message in finished.err) == (2, True)
