"""Turns a caller's inputs into jobs, and has them carried out, here or on a server."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from rugosity.core.errors import InputError, RugosityError
from rugosity.core.limits import Limits
from rugosity.core.model import OptionsT, ReplyT
from rugosity.io.source import Source
from rugosity.library.inputs import Input, Pair, sources_of
from rugosity.operations.operation import PIECES, REPLY, Job, Operation
from rugosity.operations.score.results import ScoreResult
from rugosity.operations.slides.pieces import joined
from rugosity.runners.bundle import Results
from rugosity.runners.runner import Batch, Runner, in_order


class Backend(ABC):
    limits: Limits
    """The limits of this process."""

    @abstractmethod
    def perform(self, operation: Operation[Any, Any], job: Job[Any]) -> Results:
        """Carry out one job, and wait for it."""

    @abstractmethod
    def runner(self) -> Runner:
        """Where the jobs of a batch go."""

    def run(
        self,
        operation: Operation[OptionsT, Any],
        options: OptionsT,
        format: str = REPLY,
        **parts: Input | None,
    ) -> Any:
        """One job's reply, or its `File` in one of the operation's formats."""
        sources = sources_of(parts, self.limits)
        return self.perform(operation, Job(sources, options, self.limits, (format,)))[format]

    def run_joined(
        self, operation: Operation[OptionsT, ScoreResult], options: OptionsT, **parts: Input | None
    ) -> ScoreResult:
        """One image's result. A slide's later pieces are shared out among the workers."""
        job = Job(sources_of(parts, self.limits), options, self.limits, piece=0)
        first = self.perform(operation, job)
        result: ScoreResult = first[REPLY]
        for _, outcome in (
            Batch(self.runner(), operation, 1, lambda _: job.at_piece(1, first[PIECES]))
            if PIECES in first
            else ()
        ):
            if isinstance(outcome, RugosityError):
                raise outcome
            result = joined(result, outcome[REPLY], self.limits)
        return result

    def run_each(
        self,
        operation: Operation[OptionsT, Any],
        pairs: Sequence[Pair],
        options: OptionsT,
        formats: tuple[str, ...] = (REPLY,),
        model: Source | None = None,
        piece: int | None = None,
        *,
        streamed: bool = False,
    ) -> Batch:
        """With a `piece`, a slide gives its pieces from that number on."""

        def job(index: int) -> Job[OptionsT]:
            image, mask = pairs[index]
            if isinstance(mask, RugosityError):
                raise mask
            parts = sources_of({"image": image, "mask": mask, "model": model}, self.limits)
            return Job(parts, options, self.limits, formats, index, piece=piece, streamed=streamed)

        return Batch(self.runner(), operation, len(pairs), job)

    def pieces(
        self,
        operation: Operation[OptionsT, ScoreResult],
        pairs: Sequence[Pair],
        options: OptionsT,
        model: Source | None = None,
        *,
        streamed: bool = True,
    ) -> Iterator[tuple[int, ScoreResult | RugosityError]]:
        """Each image's result, or its pieces."""
        for index, outcome in self.run_each(operation, pairs, options, (REPLY,), model, 0, streamed=streamed):
            yield index, outcome if isinstance(outcome, RugosityError) else outcome[REPLY]

    def replies(
        self,
        operation: Operation[OptionsT, ScoreResult],
        pairs: Sequence[Pair],
        options: OptionsT,
        model: Source | None = None,
    ) -> Iterator[tuple[int, ScoreResult | RugosityError]]:
        """One for each image."""
        begun: dict[int, ScoreResult] = {}
        refused: set[int] = set()
        for index, outcome in self.pieces(operation, pairs, options, model, streamed=False):
            earlier, reply = begun.pop(index, None), outcome
            if index in refused:
                continue
            if isinstance(outcome, ScoreResult):
                try:
                    reply = joined(earlier, outcome, self.limits)
                except InputError as error:
                    reply = error
                    refused.add(index)
            if isinstance(reply, ScoreResult) and reply.piece:
                begun[index] = reply
            else:
                yield index, reply

    def run_all(
        self,
        operation: Operation[OptionsT, ReplyT],
        names: Sequence[str],
        pairs: Sequence[Pair],
        options: OptionsT,
        model: Source | None = None,
    ) -> ReplyT:
        """An operation that combines the replies to many images. The first error ends it."""
        assert operation.repeats
        assert operation.prepare
        assert operation.combine
        batch = self.run_each(operation.repeats, pairs, operation.prepare(options, names), (REPLY,), model)
        return operation.combine(options, names, in_order(names, batch))
