"""Pairs images with masks: by name where all have one, and otherwise by position."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rugosity.core.errors import InvalidMaskError, quoted

# Only known extensions, because a DICOM file is often named by its dotted UID alone.
_EXTENSION = re.compile(
    r"(\.ome)?\.(a?png|jpe?g|jfif|tiff?|tf[28]|btf|dcm|dicom|ima|jp[2xfh]|j2[kc]|jxl|bmp|gif|webp|p[abfgnp]m|npy"
    r"|svs|ndpi|scn|lsm|stk|(nii|hdr)(\.gz)?|nrrd|nhdr|mh[ad]|nd2|czi|lif|zarr(\.zip)?|ozx|geojson|roi|zip)$"
)
_USUAL_WORDS = (
    *("mask", "masks", "cp_masks", "seg", "segmentation", "segmented", "simple segmentation"),
    *("label", "labels", "lbl", "gt", "groundtruth", "ground_truth", "annotation", "annotations"),
    *("roi", "rois", "roiset"),
)
# It looks ahead, because one ending may lie within another.
_USUAL_ENDING = re.compile(rf"[_\-. ](?=(?:{'|'.join(_USUAL_WORDS)})\Z)")
# As in `brain_image` beside `brain_label`.
_IMAGE_ENDING = re.compile(r"[_\-. ](image|img)$")
_MOST_FOLDERS = 64
# An image with this many masks is refused anyway, and listing more would make the work quadratic.
_MOST_RIVALS = 16


class _Name(NamedTuple):
    folders: tuple[str, ...]
    stem: str
    entire: str
    """With its extension."""


def own_names(file: str) -> set[str]:
    """What the name of this file's mask may begin with."""
    name = _split(file)
    return {name.stem, name.entire, _IMAGE_ENDING.sub("", name.stem)}


def owner_names(file: str, suffix: str | None = None) -> set[str]:
    """This file's name without a mask's ending. Empty if it has none."""
    return _owners(_split(file), suffix)


def _owners(name: _Name, suffix: str | None) -> set[str]:
    if suffix:
        ending = _folded(suffix)
        return {text.removesuffix(ending) for text in (name.stem, name.entire) if text.endswith(ending)}
    return {name.stem[: found.start()] for found in _USUAL_ENDING.finditer(name.stem)}


def pair_masks(
    images: Sequence[str], masks: Sequence[str], suffix: str | None = None
) -> list[int | InvalidMaskError]:
    """For each image, the index of its mask, or why it has none. What has no name is given as ""."""
    if all(images) and all(masks):
        return _by_name(images, masks, suffix)
    if len(images) != len(masks):
        problem = f"there are {len(images)} images and {len(masks)} masks. Give one mask for each image"
    elif any(
        image and isinstance(mask, int) and masks[mask] and mask != index
        for index, (image, mask) in enumerate(zip(images, _by_name(images, masks, suffix), strict=True))
    ):
        problem = "the names of the others give another order. Put them in the same order"
    else:
        return list(range(len(images)))
    refusal = f"Images and masks pair by position when any lacks a name, but {problem}, or name them all."
    return [InvalidMaskError(refusal)] * len(images)


def _by_name(images: Sequence[str], masks: Sequence[str], suffix: str | None) -> list[int | InvalidMaskError]:
    """Masks that are sorted into folders serve only images in folders of those names, and a mask that several
    images could own serves none, so that one patient never gets another's.
    """
    image_names = [_split(name) for name in images]
    found = _candidates(image_names, masks, suffix)
    claimants = defaultdict(list)
    for index, matches in enumerate(found):
        for mask in matches:
            claimants[mask].append(index)
    # Only one picture saved in several formats may share a mask.
    contested = {
        mask
        for mask, owners in claimants.items()
        if len(owners) > 1
        and (
            len({(image_names[owner].folders, image_names[owner].stem) for owner in owners}) > 1
            or len({images[owner] for owner in owners}) < len(owners)
        )
    }

    def mask_of(matches: list[int], stem: str) -> int | InvalidMaskError:
        if not matches and suffix:
            return InvalidMaskError(f"No mask is named {quoted(stem + suffix)} in a matching folder.")
        if not matches:
            return InvalidMaskError(
                f"No mask is named {quoted(stem)}, with or without an ending such as _mask, in a matching "
                "folder. Name another ending with mask_suffix."
            )
        if len(matches) > 1:
            names = " and ".join(quoted(masks[index]) for index in matches[:2])
            return InvalidMaskError(
                f"Both {names} could be this image's mask. Keep one, or name its ending with mask_suffix."
            )
        if matches[0] in contested:
            return InvalidMaskError(
                f"Several images could own the mask {quoted(masks[matches[0]])}. Give each its own name, "
                "or sort images and masks into folders of the same names."
            )
        return matches[0]

    return [mask_of(matches, name.stem) for matches, name in zip(found, image_names, strict=True)]


def _candidates(images: Sequence[_Name], masks: Sequence[str], suffix: str | None) -> list[list[int]]:
    """For each image, the masks of a fitting name in the nearest folder that has any."""
    mask_names = [_split(name) for name in masks]
    common = _folders(images) & _folders(mask_names)
    offered: dict[tuple[tuple[str, ...], str], list[int]] = defaultdict(list)
    for index, name in enumerate(_telling(mask_names, common)):
        for spelling in _owners(name, suffix) | (set() if suffix else {name.stem}):
            if len(offered[name.folders, spelling]) < _MOST_RIVALS:
                offered[name.folders, spelling].append(index)

    def nearest(name: _Name) -> list[int]:
        own, shortened = (name.stem, name.entire), (_IMAGE_ENDING.sub("", name.stem),)
        for spellings in (own, shortened):
            for depth in range(len(name.folders), -1, -1):
                folders = name.folders[:depth]
                if matches := {mask for each in spellings for mask in offered.get((folders, each), ())}:
                    return sorted(matches)
        return []

    found = [nearest(name) for name in _telling(images, common)]
    namesakes = [
        {mask for mask in matches if mask_names[mask].stem == name.stem}
        for matches, name in zip(found, images, strict=True)
    ]
    # When `scan` and `scan_roi` each have a mask of their own name, `_roi` is no mask's ending.
    taken = set[int]().union(*namesakes)
    return [
        [mask for mask in matches if not own or mask in own or mask not in taken]
        for matches, own in zip(found, namesakes, strict=True)
    ]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _split(name: str) -> _Name:
    *folders, entire = _folded(name).replace("\\", "/").rstrip("/").split("/")
    return _Name(tuple(dict.fromkeys(folders[-_MOST_FOLDERS:])), _EXTENSION.sub("", entire), entire)


def _folders(names: Sequence[_Name]) -> set[str]:
    return {folder for name in names for folder in name.folders}


def _telling(names: Sequence[_Name], common: set[str]) -> list[_Name]:
    """Without the folders, such as `images`, that hold all of these files and none on the other side."""
    paths = {name.folders for name in names}
    idle = _folders(names).difference(common).intersection(*paths)
    told = {path: tuple(each for each in path if each not in idle) for path in paths}
    return [_Name(told[folders], stem, entire) for folders, stem, entire in names]
