"""One run of `rugosity score`: its images' rows, in order or into a file that can be continued."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rugosity.cli.scored_rows import Rows, Writer
from rugosity.cli.terminal import say, with_progress
from rugosity.core.build import build_id
from rugosity.core.errors import InputError, RugosityError
from rugosity.core.limits import default_limits
from rugosity.core.version import VERSION
from rugosity.io.reading import SIGNATURE_BYTES, format_of
from rugosity.io.source import Source
from rugosity.library.backend import Backend
from rugosity.library.folders import location
from rugosity.library.inputs import Pair, paths_of, sources_of
from rugosity.operations.arrangement import Makeup
from rugosity.operations.operation import REPLY, Job
from rugosity.operations.score.batch import header_for, survey
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.run import SCORE
from rugosity.operations.slides.opening import LARGE_PIXELS, may_stream_cells
from rugosity.runners.runner import Batch

_FILES_LOOKED_AT, _LARGE_SLIDE_PIXELS, _STEPS_OF_A_SLIDE = 16, 2**28, 100


def steps_per_file(pairs: Sequence[Pair], options: ScoreOptions) -> int:
    """A large slide is work enough for worker processes, and for a progress bar."""
    large = any(_is_large_slide(paths_of(image), options) for image, _ in pairs[:_FILES_LOOKED_AT])
    return _STEPS_OF_A_SLIDE if large else 1


def _is_large_slide(paths: Sequence[Path], options: ScoreOptions) -> bool:
    if len(paths) == 1 and not paths[0].is_fifo() and not options.by_window:
        with suppress(InputError):
            image = Source(paths[0])
            if image.is_folder or format_of(image.read(SIGNATURE_BYTES)) == "tiff":
                planes = options.open(image, Source(b""), default_limits())
                if may_stream_cells(planes, options):
                    return math.prod(planes.shape) * len(planes.frames) >= LARGE_PIXELS
                return planes.is_slide and math.prod(planes.shape) > _LARGE_SLIDE_PIXELS
    return False


class Run:
    def __init__(
        self,
        backend: Backend,
        names: list[str],
        pairs: list[Pair],
        options: ScoreOptions,
        model: Source | None,
        format: str,
        steps: int,
        pipes: Container[str],
    ) -> None:
        """`pipes` has those of the files that can be read only once."""
        self._backend, self._names, self._pairs, self._options = backend, names, pairs, options
        self._model, self._steps, self._pipes = model, steps, pipes
        self.makeups = self._survey() if format == "csv" else ()
        self.header = header_for(options, format, self.makeups)
        revisions = {column.measure: column.revision for column in options.plan.columns.values()}
        self._writer = Writer(options, format, self.makeups, revisions)
        self._digest = self._writer.rows  # One object, which a bundle pickles once.
        self.failures: list[tuple[str, str]] = []
        self.warnings: dict[str, None] = {}

    def _survey(self) -> tuple[Makeup, ...]:
        """Find the table's columns. A pipe can be read only once, so it is taken for a picture."""
        images = (paths_of(image) for image, _ in self._pairs)
        files = [
            Source(paths if paths[1:] else paths[0]) for paths in images if str(paths[0]) not in self._pipes
        ]
        piped = (self._options.usual_makeup,) * (len(files) < len(self._pairs))
        return survey(files, self._options, default_limits()) + piped

    def in_order(self) -> Iterator[bytes]:
        early: dict[int, list[Rows]] = {}
        due = 0
        for together in self._rows(dict.fromkeys(range(len(self._names)), 0)):
            for index, rows in together:
                early.setdefault(index, []).append(rows)
            while ready := early.pop(due, None):
                yield from (rows.text for rows in ready)
                due += not ready[-1].has_more

    def write(self, output: Path, masks: Path | None, overwrite: bool) -> None:
        from rugosity.cli.journal import BETWEEN_PATHS, Journal
        from rugosity.cli.stamps import Places, Stamps, identity

        table, names, pairs = output.resolve(), self._names, self._pairs  # A link to the table stays a link.
        places = Places(table)
        journal = Journal(
            table,
            self._fingerprint(masks),
            self.header,
            places.of_folder(masks) if masks else "",
            lambda: f"{build_id()} {self._backend.limits.max_pixels}",
        )
        keys = [places.key(pair) for pair in pairs]
        by_key = dict(zip(keys, pairs, strict=True))
        stamps = Stamps(by_key)
        files = (places.of(file) for image, _ in pairs for file in paths_of(image))
        with journal.writing(by_key, stamps.of, files, overwrite) as begun:
            firsts = {
                index: begun[key].pieces if key in begun else 0
                for index, key in enumerate(keys)
                if key not in begun or not begun[key].done
            }
            if begun:
                say(f"Continuing {output}: {len(keys) - len(firsts)} of {len(keys)} files are already there.")
            taken = {progress.name for progress in begun.values()}
            for index in firsts:
                if keys[index] in begun:
                    names[index] = begun[keys[index]].name
                    continue
                if names[index] in taken:  # It meant another image to a run in another working folder.
                    names[index] = keys[index].replace(BETWEEN_PATHS, " + ")
                if names[index] in taken:
                    names[index] = " + ".join(str(location(file)) for file in identity(pairs[index]))
                taken.add(names[index])
            for together in self._rows(firsts, lambda index: stamps.of(keys[index])):
                journal.add(
                    (key, names[index], "" if rows.failure else stamps.of(key), rows.text, rows.has_more)
                    for index, rows in together
                    for key in [keys[index]]
                )

    def _fingerprint(self, masks: Path | None) -> str:
        recipe = (
            VERSION,
            self._options.model_dump_json(),
            self._writer.revisions,
            masks is not None,
            self.header,
        )
        return hashlib.sha256(
            repr(recipe).encode() + (self._model.read() if self._model else b"")
        ).hexdigest()

    def _rows(
        self, firsts: dict[int, int], before: Callable[[int], object] = int
    ) -> Iterator[list[tuple[int, Rows]]]:
        """Of the images with these indices, each from that piece on, as they finish together.

        `before` gets each index before its image is read.
        """
        indices = list(firsts)

        def job(place: int) -> Job[ScoreOptions]:
            before(index := indices[place])
            return self._job(index, firsts[index])

        batch = Batch(self._backend.runner(), SCORE, len(indices), job)
        total = len(indices) * self._steps
        bar, taken = with_progress(range(total), total), Counter[int]()
        next(bar, None)
        for finished in batch.bundles():
            together = []
            for place, outcome in finished:
                index = indices[place]
                if isinstance(outcome, RugosityError):
                    rows = self._writer.failed(index, self._names[index], outcome)
                else:
                    rows = outcome[REPLY]
                self._note(self._names[index], rows)
                due = self._steps * (rows.piece + 1) // rows.pieces  # A slide takes its steps piece by piece.
                for _ in range(due - taken[index]):
                    next(bar, None)
                taken[index] = due
                together.append((index, rows))
            yield together

    def _job(self, index: int, piece: int) -> Job[ScoreOptions]:
        (image, mask), limits = self._pairs[index], self._backend.limits
        if isinstance(mask, RugosityError):
            raise mask
        given = {"image": image, "mask": mask, "model": self._model}
        for part, each in given.items():
            if isinstance(each, Path) and str(each) not in self._pipes:
                given[part] = Source(each)
        parts = sources_of(given, limits)
        parts["image"] = Source(parts["image"].content, self._names[index])
        return Job(
            parts,
            self._options,
            limits,
            index=index,
            piece=piece,
            digest=self._digest,
            streamed=self._writer.format == "csv",
        )

    def _note(self, name: str, rows: Rows) -> None:
        if rows.other_version:
            raise InputError(
                f"The server's measures differ from ours. Install its version, {rows.other_version}."
            )
        if rows.failure:
            self.failures.append((name, rows.failure))
        self.warnings |= dict.fromkeys(rows.warnings)
