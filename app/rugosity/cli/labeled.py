"""What `evaluate` and `train` take: a table, or a folder with a subfolder for each class."""

from pathlib import Path
from typing import Annotated, TypeVar

import typer

from rugosity.cli.backends import backend
from rugosity.cli.files import gather
from rugosity.cli.terminal import with_progress
from rugosity.core.errors import InputError
from rugosity.core.model import ReplyT
from rugosity.library.inputs import Input, listed, parsed_for
from rugosity.operations.classify.options import EvaluationOptions
from rugosity.operations.classify.scored import folder_table
from rugosity.operations.operation import Operation
from rugosity.operations.score.run import SCORE

_Options = TypeVar("_Options", bound=EvaluationOptions)

TableOrFolder = Annotated[Path, typer.Argument(metavar="TABLE_OR_FOLDER")]
MaskLabels = Annotated[
    list[str] | None, typer.Option(help="The values or colors of the masks that are inside.")
]
MaskSuffix = Annotated[
    str | None, typer.Option(help="What a mask's name adds to its image's, such as _nuclei.")
]
Scoring = Annotated[Path | None, typer.Option(help="A JSON file of scoring options.")]


class Labeled:
    def __init__(
        self,
        source: Path,
        masks: Path | None,
        measures: list[str] | None,
        mask_labels: list[str] | None,
        mask_suffix: str | None,
        options: Path | None,
    ) -> None:
        if masks and not source.is_dir():
            raise InputError("--masks goes with a folder of images. A table is already scored.")
        labels = ",".join(mask_labels) if mask_labels else None
        fields = {"measures": listed(measures), "mask_labels": labels, "mask_suffix": mask_suffix}
        self._source, self.scoring = source, parsed_for(SCORE, options, fields)
        self.described = bool(options or any(fields.values()))
        self.names, self._pairs = (
            gather([source], masks, self.scoring.mask_suffix) if source.is_dir() else ([], [])
        )
        self.failures: list[tuple[str, str]] = []

    def run(
        self,
        operation: Operation[_Options, ReplyT],
        options: _Options,
        server: str | None,
        workers: int | None,
    ) -> ReplyT:
        table: Input = self._source
        with backend(server, workers, len(self.names)) as calls:
            if self.names:
                replies = dict(
                    with_progress(calls.replies(SCORE, self._pairs, self.scoring), len(self.names))
                )
                self.failures = [
                    (self.names[index], str(reply))
                    for index, reply in replies.items()
                    if isinstance(reply, Exception)
                ]
                table = folder_table(self._source, self.names, replies, options.label)
            reply: ReplyT = calls.run(operation, options, table=table)
        return reply
