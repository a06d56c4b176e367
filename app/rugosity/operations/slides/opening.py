"""Opens a request's image: as a slide, which is scored in pieces, or as planes that are read entire."""

import math
from pathlib import Path

from rugosity.core.errors import InputError, InvalidOptionsError
from rugosity.io.masks.marking import Raster
from rugosity.io.pyramid import resolution_of
from rugosity.io.source import Span
from rugosity.operations.operation import Job
from rugosity.operations.planes import Planes
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.slides.slide import Shelf, Slide, identity

# A table of labels is streamed from this many pixels in all frames, or from this many features in all rows.
LARGE_PIXELS, _MANY_VALUES = 2**26, 2**21
_shelf = Shelf()


def opened(job: Job[ScoreOptions]) -> Slide | Planes:
    """Each piece may open the files anew, and must find those that the first piece found."""
    found = _opened(job)
    if job.piece and not (isinstance(found, Slide) and job.marks in (None, found.marks)):
        raise changed_while_scored()
    return found


def changed_while_scored() -> InputError:
    return InputError("The image or its mask changed while it was scored. Score it again.")


def _opened(job: Job[ScoreOptions]) -> Slide | Planes:
    if _shelf and (slide := _shelf.take(_key(job))):
        return slide
    options = job.options
    planes = options.open(job.image, job.mask, job.limits)
    if options.needs_slide and (planes.makeup.depth or options.needs_entire_plane):
        raise InvalidOptionsError(
            "decode.level, decode.microns and `tissue` read planes by window. Set dimensions to 2, "
            "leave out `defects`, and give `bin_range` as low,high."
        )
    is_slide = options.needs_slide or (planes.is_slide and not options.needs_entire_plane)
    if not (is_slide or _has_many_cells(planes, job)):
        return planes
    key, resolution = _key(job), resolution_of(planes.image, options.decode.level, options.decode.microns)
    files = [part.content for part in (job.image, job.mask) if part and isinstance(part.content, Path)]
    marks = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
    marking = planes.open_runs() or (planes.open_marking(reduced=True) if is_slide else planes.marking)
    slide = Slide(planes, resolution, marking)
    slide.key, slide.marks = key, marks
    return slide


def may_stream_cells(planes: Planes, options: ScoreOptions) -> bool:
    in_planes = options.has_labels and not planes.makeup.depth and not options.defects
    return in_planes and planes.image.reads_small_windows


def _has_many_cells(planes: Planes, job: Job[ScoreOptions]) -> bool:
    """Whether labels are best scored in pieces. A reply stays one line of JSON wherever it can."""
    options, pixels = job.options, math.prod(planes.shape) * len(planes.frames)
    if not may_stream_cells(planes, options):
        return False
    if pixels > job.limits.max_pixels:
        return not options.shares_bins
    # Each piece would read again a mask that is a folder, since its changes cannot be seen.
    if not (job.streamed and isinstance(job.image.content, Path | Span)) or (job.mask and job.mask.is_folder):
        return False
    if pixels >= LARGE_PIXELS:
        return True
    planes.require_memory()
    marking, first = planes.marking, planes.groups[0].frames[0][0]
    assert marking
    found = marking.extents_of(first) if isinstance(marking, Raster) else marking.segments(first).extents
    return len(found.label) * len(planes) * len(options.plan_for(planes.makeup).columns) >= _MANY_VALUES


def release(job: Job[ScoreOptions], slide: Slide) -> None:
    if stays_open(job, slide):
        _shelf.put(slide.key, slide)


def stays_open(job: Job[ScoreOptions], slide: Slide) -> bool:
    return slide.image.reads_windows and isinstance(job.image.content, Path | Span)


def _key(job: Job[ScoreOptions]) -> object:
    options = job.options
    reading = options.decode, options.mask_labels, options.has_labels, options.dimensions, options.preprocess
    # A folder's time says nothing of its files. An image's are read anew for each window, and a mask's once.
    mask = object() if job.mask and job.mask.is_folder else identity(job.mask)
    # How many pieces there are follows from the number of columns too, if the image is no true slide.
    cells = options.has_labels and (job.streamed, options.as_json)
    return identity(job.image), mask, reading, options.needs_entire_plane, cells, job.limits
