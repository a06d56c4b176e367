"""The one shape of every operation, which the library, the client, the service and the CLI all run."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Generic, NamedTuple

from rugosity.core.limits import Limits
from rugosity.core.model import OptionsT, ReplyT
from rugosity.io.source import Source
from rugosity.operations.arrangement import Makeup

# The format that stands for the reply itself, as an object.
REPLY = "reply"
# Beside the formats, in the results of one of several pieces: their `Division`.
PIECES = "pieces"


class File(NamedTuple):
    body: bytes
    headers: Mapping[str, str] = {}


class Division(NamedTuple):
    pieces: int
    marks: object
    """They change with the files that were divided."""


@dataclass(slots=True)
class Job(Generic[OptionsT]):
    """The work on one input. It is picklable, and holds no file's content until it runs."""

    parts: Mapping[str, Source]
    options: OptionsT
    limits: Limits
    formats: tuple[str, ...] = (REPLY,)
    """The forms in which the result is wanted."""
    index: int = 0
    """Its place in a batch."""
    makeups: tuple[Makeup, ...] = ()
    """The kinds of row in the batch's table, which decide its columns."""
    piece: int | None = None
    """With a number, a slide gives only that piece of its result, and says how many it has."""
    digest: "Callable[[Job[OptionsT], Any], Any] | None" = None
    """Makes of the reply, where the job runs, the little that the caller wants in its place."""
    streamed: bool = False
    """Its caller takes rows as they come, so many labels may be scored in pieces too."""
    marks: object = None
    """Those that an earlier piece found on the files."""

    def at_piece(self, piece: int, division: Division) -> "Job[OptionsT]":
        return replace(self, piece=piece, marks=division.marks)

    def digested(self, reply: Any) -> Any:
        return self.digest(self, reply) if self.digest else reply

    @property
    def image(self) -> Source:
        return self.parts["image"]

    @property
    def mask(self) -> Source | None:
        return self.parts.get("mask")

    @property
    def name(self) -> str:
        return self.image.name or str(self.index)


class Outcome(NamedTuple, Generic[ReplyT]):
    reply: ReplyT
    workings: Any = None
    """What the operation's renderers draw beside the reply, such as the pixels."""
    division: Division | None = None


@dataclass(frozen=True)
class Operation(Generic[OptionsT, ReplyT]):
    """Either `each` gives the reply, or the operation `repeats` another over many images."""

    route: str
    options: type[OptionsT]
    reply: type[ReplyT]
    each: Callable[[Job[OptionsT]], Outcome[ReplyT]] | None = None
    parts: tuple[str, ...] = ("image", "mask")
    """The first is required, unless `optional`, and is what a body that is not multipart holds."""
    formats: tuple[str, ...] = ("json",)
    """The first is the default."""
    renderers: Mapping[str, Callable[[Job[OptionsT], Outcome[ReplyT]], File]] = field(default_factory=dict)
    """For each format but JSON."""
    optional: bool = False
    repeats: "Operation[Any, Any] | None" = None
    prepare: Callable[[OptionsT, Sequence[str]], Any] | None = None
    """Checks a request for images of these names before any is read, and gives the options for each."""
    combine: Callable[[OptionsT, Sequence[str], Sequence[Any]], ReplyT] | None = None
    """From every image's name and reply. Without it, the replies are streamed."""
    with_model: Callable[[OptionsT, Source], OptionsT] | None = None
    """Checks a `model` part before any image is read, and gives the options to run with."""

    def __reduce__(self) -> tuple[Any, ...]:
        return at_route, (self.route,)


# By route, the module and name of each. They are imported on first use, which keeps a program's start quick.
ROUTES = {
    "/v1/score": "score.run:SCORE",
    "/v1/score/batch": "score.run:BATCH",
    "/v1/defects": "defects.run:DEFECTS",
    "/v1/defects/calibrate": "defects.calibration:CALIBRATE",
    "/v1/defects/learn": "defects.learning:LEARN",
    "/v1/defects/describe": "defects.learning:DESCRIBE",
    "/v1/maps": "maps.run:MAPS",
    "/v1/profiles": "profiles.run:PROFILES",
    "/v1/preview": "preview:PREVIEW",
    "/v1/evaluate": "classify.evaluating:EVALUATE",
    "/v1/train": "classify.training:TRAIN",
    "/v1/neighborhood": "neighborhood:NEIGHBORHOOD",
}


@cache
def at_route(route: str) -> Operation[Any, Any]:
    operation: Operation[Any, Any] = pkgutil.resolve_name(f"rugosity.operations.{ROUTES[route]}")
    return operation


def perform(operation: Operation[OptionsT, Any], job: Job[OptionsT]) -> dict[str, Any]:
    """The result in each of the job's formats, from one run."""
    assert operation.each
    outcome = operation.each(job)
    renderers = {
        REPLY: lambda *_: job.digested(outcome.reply),
        "json": lambda *_: as_json(outcome.reply),
        **operation.renderers,
    }
    results = {format: renderers[format](job, outcome) for format in job.formats}
    return {PIECES: outcome.division, **results} if outcome.division else results


def as_json(reply: Any) -> File:
    return File(reply.__pydantic_serializer__.to_json(reply))
