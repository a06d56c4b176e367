"""All that `rugosity score` keeps of a result. A worker makes it, so that no reply travels as objects."""

from typing import NamedTuple

from rugosity.core.errors import RugosityError
from rugosity.operations.arrangement import Makeup
from rugosity.operations.operation import Job
from rugosity.operations.score.batch import record
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.results import BatchItem, ScoreResult


class Rows(NamedTuple):
    text: bytes
    failure: str | None
    warnings: tuple[str, ...] = ()
    piece: int = 0
    pieces: int = 1
    other_version: str | None = None
    """That of a server whose measures differ from ours."""

    @property
    def has_more(self) -> bool:
        return self.piece + 1 < self.pieces


class Writer(NamedTuple):
    options: ScoreOptions
    format: str
    makeups: tuple[Makeup, ...]
    revisions: dict[str, int]

    def rows(self, job: Job[ScoreOptions], result: ScoreResult) -> Rows:
        found = result.defects
        failure = found.why_no_verdict if found else None  # An image that was not inspected has not passed.
        notices = (*result.warnings, *(found.warnings if found else ()))
        same = {column.measure: column.revision for column in result.columns.values()} == self.revisions
        return Rows(
            self._text(job.index, job.name, result),
            failure,
            tuple(each.detail for each in notices if each.detail != failure),
            *((result.piece.index, result.piece.count) if result.piece else (0, 1)),
            None if same else result.version,
        )

    def failed(self, index: int, name: str, error: RugosityError) -> Rows:
        return Rows(self._text(index, name, error), error.detail)

    def _text(self, index: int, name: str, outcome: ScoreResult | RugosityError) -> bytes:
        return record(BatchItem.of(index, name, outcome), self.options, self.format, self.makeups)
