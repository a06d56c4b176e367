"""One plane or volume to measure, and how it is put together from an image's frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.io.channels import luma
from rugosity.io.image import Frame, Image, Window
from rugosity.io.masks.segments import Parts
from rugosity.io.stains import STAINS, stain
from rugosity.operations.arrangement import COLORS, Arrangement, Group, Place
from rugosity.operations.stacking import Stack


@dataclass(slots=True)
class Plane:
    """One frame or one volume, ready to measure. Its arrays are (y, x) or (z, y, x)."""

    index: int
    """Of its first frame."""
    pixels: Array
    """The chosen channel. For `each`, a picture's luma or the first of the channels."""
    colors: tuple[Array, ...]
    """Red, green and blue; empty for a gray image."""
    mask: Mask | None
    """The caller's mask, less the pixels that the file marks as invalid. Left out if `labels` is enough."""
    outlined: bool
    """The caller gave a mask."""
    labels: Parts | None
    spacing: tuple[float, ...] | None
    valid: Mask | None = None
    """The pixels that the file does not mark as invalid, which filters read around a region."""
    place: Place = Place()  # noqa: RUF009
    channels: dict[str, Array] = field(default_factory=dict)
    """For `each`, by name. Empty for a gray image."""
    is_luma: bool = False
    window: Window | None = None
    """The part that was read. `mask` and `labels` are entire even so, and then know nothing of `valid`."""

    def held(self, box: Sequence[slice]) -> tuple[slice, ...]:
        """Where a box of the image lies in the pixels."""
        if self.window is None:
            return tuple(box)
        moved = zip(box[-2:], self.window, strict=True)
        return *box[:-2], *(slice(side.start - part.start, side.stop - part.start) for side, part in moved)


def assembled(
    image: Image,
    arrangement: Arrangement,
    group: Group,
    frames: Iterator[Frame],
    spacing: tuple[float, ...] | None,
) -> Plane:
    depth = arrangement.depth
    if not depth and len(group.frames) == 1:
        frame = next(frames)
        layers, valid = [_layers(image, arrangement, frame)], frame.valid
    else:
        layers, valid = _stacked(image, arrangement, group, frames)
    pixels, *colors = layers[0]
    named = colors if arrangement.makeup.picture else [each[0] for each in layers]
    plane = Plane(group.frames[0][0], pixels, tuple(colors), valid, False, None, spacing, valid)
    plane.place, plane.is_luma = group.place, bool(colors) and not arrangement.color
    plane.channels = dict(zip(arrangement.makeup.channels, named, strict=False))
    return plane


def _stacked(
    image: Image, arrangement: Arrangement, group: Group, frames: Iterator[Frame]
) -> tuple[list[list[Array]], Mask | None]:
    """The layers of each channel, and the pixels that are valid in all."""
    depth, valid = len(group.frames[0]), None
    places = {
        frame: (channel, z) for channel, each in enumerate(group.frames) for z, frame in enumerate(each)
    }
    stacks = [[Stack(depth) for _ in range(4 if image.color else 1)] for _ in group.frames]
    for frame in frames:
        channel, z = places[frame.index]
        for stack, layer in zip(stacks[channel], _layers(image, arrangement, frame), strict=False):
            stack.add(layer)
        if frame.valid is not None:
            valid = np.ones((depth, *frame.valid.shape), np.bool_) if valid is None else valid
            valid[z] &= frame.valid
    part = np.s_[:] if arrangement.makeup.depth else 0
    count = len(stacks[0]) if arrangement.makeup.picture else 1
    layers = [[stack.volume[part] for stack in each[:count]] for each in stacks]
    return layers, None if valid is None else valid[part]


def _layers(image: Image, arrangement: Arrangement, frame: Frame) -> list[Array]:
    """The gray pixels, then any colors."""
    rgb, color = frame.pixels, arrangement.color
    if rgb.ndim == 2:
        return [rgb]
    if color and color in STAINS:
        image.note(f"{color} unmixed (Ruifrok and Johnston)")
        return [stain(rgb, color), *(rgb[..., band] for band in range(3))]
    if color:
        image.note(f"{color} channel taken")
    else:
        apart = arrangement.makeup.channels and arrangement.makeup.picture
        image.note("channels taken apart" if apart else "color converted to luma (BT.601)")
    return [rgb[..., COLORS.index(color)] if color else luma(rgb), *(rgb[..., band] for band in range(3))]
