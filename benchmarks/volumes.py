"""Lesions in scans beside pictologics and PyRadiomics, and a large scan with many labels."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import nibabel
import nrrd
import numpy as np

import rugosity
from benchmarks.comparing import Comparison, compared
from benchmarks.images import DATA, lesion, texture
from benchmarks.peers.texture import FAMILIES, LEVELS
from benchmarks.report import Run, Table, duration, judged
from benchmarks.scaling import peak_bytes
from benchmarks.timing import best_times, on_cores
from rugosity.operations.stacking import bounding_box
from rugosity.options.catalog import measure_class
from tests.servers import ROOT

_PHANTOM = [DATA / f"lab/ibsi1_ct_phantom/nifti/{name}.nii.gz" for name in ("image/phantom", "mask/mask")]
_BRAIN = [DATA / f"lab/pyradiomics/brain1_{name}.nrrd" for name in ("image", "label")]
_STATISTICS = {"name": "first_order", "outputs": list(measure_class("first_order")().outputs())}
# As pictologics gives them.
_MEASURES = [_STATISTICS, *(f"{name}:direction=merged" for name in FAMILIES[:2]), *FAMILIES[2:]]
_PYRADIOMICS_CLASSES = ("firstorder", "glcm", "glrlm", "glszm", "ngtdm", "gldm")
_score = partial(rugosity.score, axes="ZYX", dimensions=3)


def tables(run: Run) -> Iterator[Table]:
    yield compared("volumes", _comparisons(), run)
    table = Table("large scan", ["Job", "Measured", "Target"])
    if run.wants("large scan"):
        with tempfile.TemporaryDirectory() as folder, on_cores(1):
            table.rows += _large_scan(Path(folder), run)
    yield table


def _lesions() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each one's name, and the voxels and the mask of its bounding box."""
    scans = {"drifting texture": _tumor()}
    if _PHANTOM[0].exists():
        scans["CT phantom"] = [np.asarray(nibabel.load(path).dataobj).T for path in _PHANTOM]
        scans["brain1"] = [nrrd.read(str(path), index_order="C")[0] for path in _BRAIN]
    for name, (volume, mask) in scans.items():
        box = bounding_box(mask > 0)
        yield name, volume[box].copy(), mask[box] > 0


def _tumor() -> list[np.ndarray]:
    """A texture that drifts from slice to slice, in a mask that narrows toward both ends."""
    image = texture(256)
    margins = [round(50 * (1 - np.sqrt(1 - z * z))) for z in np.linspace(-0.95, 0.95, 30)]
    volume = np.stack([image[z : z + 100, 2 * z : 2 * z + 100] for z in range(len(margins))])
    return [volume, np.stack([np.pad(lesion(100 - 2 * margin), margin) for margin in margins])]


def _comparisons() -> Iterator[Comparison]:
    for name, volume, mask in _lesions():
        job, ours = f"Seven families, {name}, {mask.sum():,} voxels", partial(_score, volume, _MEASURES, mask)
        if find_spec("pictologics"):
            yield Comparison(job, ours, "pictologics", partial(_pictologics, volume.astype(float), mask), 2)
        if find_spec("radiomics"):
            yield Comparison(job, ours, "PyRadiomics", _pyradiomics(volume, mask, _PYRADIOMICS_CLASSES), 25)
            if name == "brain1":
                ours = partial(
                    rugosity.feature_map, volume, "glcm", mask, output="contrast", window=3, stride=1,
                    axes="ZYX", dimensions=3,
                )  # fmt: skip
                peer = _pyradiomics(volume, mask, ["glcm"], mapped=["Contrast"])
                yield Comparison("GLCM contrast map, 3×3×3, brain1", ours, "PyRadiomics", peer, 100)
    if _PHANTOM[0].exists() and find_spec("pictologics"):
        ours = partial(rugosity.score, _BRAIN[0], _MEASURES, _BRAIN[1], dimensions=3)
        steps = {"discretise": {"n_bins": LEVELS}, "extract_features": {"families": ["intensity", "texture"]}}
        yield Comparison(
            "Seven families, brain1, from its files", ours, "pictologics", _pipeline(steps, _BRAIN), 2
        )
        ours = partial(rugosity.score, _PHANTOM[0], mask=_PHANTOM[1], options=ROOT / "examples/ibsi/c.json")
        yield Comparison(
            "IBSI's configuration C, from the files", ours, "pictologics", _pipeline(_C, _PHANTOM), 2
        )


def _pictologics(volume: np.ndarray, mask: np.ndarray) -> object:
    from pictologics.features import intensity, texture
    from pictologics.preprocessing import discretise_image

    levels = discretise_image(volume, "FBN", mask, n_bins=LEVELS)
    statistics = intensity.calculate_intensity_features(volume[mask])
    return statistics | texture.calculate_all_texture_features(levels, mask, LEVELS)


_C = {
    "resample": {"new_spacing": (2, 2, 2), "round_intensities": True},
    "resegment": {"range_min": -1000, "range_max": 400, "apply_to": "intensity"},
    "discretise": {"method": "FBS", "bin_width": 25, "min_val": -1000},
    "extract_features": {
        "include_spatial_intensity": True,
        "include_local_intensity": True,
        "ivh_discretisation": {"method": "FBS", "bin_width": 2.5, "min_val": -1000},
    },
}


def _pipeline(steps: dict[str, dict[str, object]], files: list[Path]) -> partial[object]:
    from pictologics import RadiomicsPipeline

    pipeline = RadiomicsPipeline()
    pipeline.add_config("job", [{"step": name, "params": params} for name, params in steps.items()])
    return partial(pipeline.run, *files, config_names=["job"])


def _pyradiomics(
    volume: np.ndarray, mask: np.ndarray, classes: list[str], mapped: list[str] | None = None
) -> partial[object]:
    from radiomics.featureextractor import RadiomicsFeatureExtractor
    from SimpleITK import GetImageFromArray

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(binCount=LEVELS, additionalInfo=False)
    extractor.disableAllFeatures()
    extractor.enableFeaturesByName(**dict.fromkeys(classes, mapped))
    images = map(GetImageFromArray, (volume, mask.astype(np.uint8)))
    return partial(extractor.execute, *images, voxelBased=bool(mapped))


def _large_scan(folder: Path, run: Run) -> Iterator[list[str]]:
    scan = np.stack([np.roll(texture(512), z, axis=1) for z in range(600)]).astype(np.int16) * 8 - 1000
    labels, ball = np.zeros(scan.shape, np.uint8), (np.linalg.norm(np.indices((33,) * 3) - 16, axis=0) < 16.3)
    for label, (z, y, x) in enumerate(100 * np.argwhere(np.ones((5, 5, 4))) + 20, 1):
        labels[z : z + 33, y : y + 33, x : x + 33] = label * ball
    files = folder / "scan.nii", folder / "labels.nii"
    for path, voxels in zip(files, (scan, labels), strict=True):
        nibabel.save(nibabel.Nifti1Image(voxels.T, np.eye(4)), path)
    ours = partial(
        rugosity.score, files[0], ["first_order", "glcm"], files[1], regions=["labels"], dimensions=3
    )
    seconds, reading = best_times(
        ours,
        lambda: [np.asarray(nibabel.load(path, mmap=False).dataobj) for path in files],
        budget=run.budget(1),
    )
    yield ["Its time / nibabel's, only to read the files", f"{duration(seconds)} / {duration(reading)}", ""]
    held = peak_bytes(ours)
    figure = f"{held / 1e6:.0f} MB / {scan.nbytes / 1e6:.0f} MB = {held / scan.nbytes:.1f}×"
    yield ["Its memory / the scan's size", judged(figure, held <= 3 * scan.nbytes), "≤ 3×"]
