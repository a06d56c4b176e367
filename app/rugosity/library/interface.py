"""The calls that the local engine and the HTTP client have in common."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.errors import InputError, RugosityError
from rugosity.io.source import Source
from rugosity.library.backend import Backend
from rugosity.library.folders import gather
from rugosity.library.inputs import (
    DataFrame,
    Document,
    FilePath,
    Input,
    Inputs,
    Measures,
    ModelInput,
    listed,
    load_document,
    model_source,
    paired,
    parsed_for,
    table_of,
)
from rugosity.operations.classify.scored import folder_table
from rugosity.operations.operation import REPLY, at_route
from rugosity.operations.score.results import BatchItem, ScoreResult

if TYPE_CHECKING:
    from rugosity.operations.classify.results import Evaluation
    from rugosity.operations.classify.saved import Classifier
    from rugosity.operations.defects.calibration import Calibration
    from rugosity.operations.defects.results import DefectResult
    from rugosity.operations.defects.saved import DefectModel
    from rugosity.operations.maps.options import FeatureMap
    from rugosity.operations.neighborhood import Neighborhood
    from rugosity.operations.profiles.run import ProfileResult


class Interface(Backend):
    """Each call takes `options`, a mapping or a JSON file, and any of its fields as keywords."""

    def score(
        self,
        image: Input,
        measures: Measures = None,
        mask: Input | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> ScoreResult:
        """The features of an image: a path, a file's bytes or an array.

        Fields include `regions`, `preprocess`, `channel`, `frame` and `defects`. With a `model` from
        `train`, its scoring options are the defaults, and each region gets a `prediction`.
        """
        operation, source = at_route("/v1/score"), model_source(model)
        parsed = parsed_for(operation, options, {"measures": listed(measures), **fields}, source)
        return self.run_joined(operation, parsed, image=image, mask=mask, model=source)

    def score_batch(
        self,
        images: Inputs,
        measures: Measures = None,
        masks: Inputs | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> Iterator[BatchItem]:
        """Score many images at once, yielding each as it finishes. A bad one yields its own error.

        Masks pair with images by name, with or without an ending such as `_mask` or `mask_suffix`. If any
        image or mask has no name, as an array has none, they all pair by position.
        """
        return self._items(self.replies, images, measures, masks, model, options, fields)

    def score_pieces(
        self,
        images: Inputs,
        measures: Measures = None,
        masks: Inputs | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> Iterator[BatchItem]:
        """As `score_batch`, but a slide, or an image of many labels, yields its rows in pieces, in order."""
        return self._items(self.pieces, images, measures, masks, model, options, fields)

    def find_defects(
        self,
        image: Input,
        mask: Input | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> DefectResult:
        """The flaws of an image, and its segments ranked and flagged. Fields include `segment` and `method`.

        With a `model` from `learn_defects`, its method, threshold and options are the defaults.
        """
        result: DefectResult = self._one(
            "/v1/defects", options, fields, REPLY, model_source(model), image=image, mask=mask
        )
        return result

    def annotate_defects(
        self,
        image: Input,
        mask: Input | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> bytes:
        """`find_defects` as a PNG."""
        return self._defect_file("png", image, mask, model, options, fields).getvalue()

    def flaw_mask(
        self,
        image: Input,
        mask: Input | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> Mask:
        """True in the pixels of each flaw that `find_defects` lists."""
        import PIL.Image

        file = self._defect_file("mask", image, mask, model, options, fields)
        return np.asarray(PIL.Image.open(file)) > 0

    def defect_scores(
        self,
        image: Input,
        mask: Input | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> Array:
        """The score of `find_defects` at each pixel, and NaN where nothing was inspected."""
        return np.asarray(np.load(self._defect_file("npy", image, mask, model, options, fields)))

    def calibrate_defects(
        self,
        images: Inputs,
        masks: Inputs | None = None,
        *,
        model: ModelInput | None = None,
        options: Document = None,
        **fields: Any,
    ) -> Calibration:
        """The threshold that flags at most `false_alarm_rate` of images like these defect-free ones."""
        result: Calibration = self._many(
            "/v1/defects/calibrate", options, fields, images, masks, model_source(model)
        )
        return result

    def learn_defects(
        self,
        images: Inputs,
        masks: Inputs | None = None,
        *,
        defective: Inputs = (),
        defective_masks: Inputs | None = None,
        options: Document = None,
        **fields: Any,
    ) -> DefectModel:
        """A model of these defect-free images, with a threshold for `false_alarm_rate`.

        With `defective` images too, it tries `local` beside the learned method and keeps the better.
        """
        operation = at_route("/v1/defects/learn")
        parsed = parsed_for(operation, options, fields)
        names, pairs = paired(images, masks, parsed.mask_suffix)
        bad_names, bad_pairs = paired(defective, defective_masks, parsed.mask_suffix)
        if bad_names:
            parsed = parsed_for(operation, options, {**fields, "defective_count": len(bad_names)})
        model: DefectModel = self.run_all(operation, names + bad_names, pairs + bad_pairs, parsed)
        return model

    def feature_map(
        self,
        image: Input,
        measure: str | dict[str, Any] | None = None,
        mask: Input | None = None,
        *,
        options: Document = None,
        **fields: Any,
    ) -> FeatureMap:
        """One `output` of a measure over a sliding `window`, moved by `stride`."""
        result: FeatureMap = self._one(
            "/v1/maps", options, {"measure": measure, **fields}, image=image, mask=mask
        )
        return result

    def profiles(
        self,
        image: Input | None = None,
        mask: Input | None = None,
        *,
        options: Document = None,
        **fields: Any,
    ) -> ProfileResult:
        """An image's landscapes, or the signature of a mask or of `points`, with their Higuchi dimensions."""
        result: ProfileResult = self._one("/v1/profiles", options, fields, image=image, mask=mask)
        return result

    def neighborhood(
        self,
        images: Inputs,
        labels: Sequence[str],
        masks: Inputs | None = None,
        *,
        options: Document = None,
        **fields: Any,
    ) -> Neighborhood:
        """The Markov neighbors that best tell these labeled images apart."""
        fields["label"] = [str(label) for label in labels]
        result: Neighborhood = self._many("/v1/neighborhood", options, fields, images, masks)
        return result

    def evaluate(
        self, table: FilePath | bytes | DataFrame, *, options: Document = None, **fields: Any
    ) -> Evaluation:
        """How well the features of a CSV file or a data frame predict its `label` column."""
        given = table_of(table) if isinstance(table, DataFrame) else table
        result: Evaluation = self._one("/v1/evaluate", options, fields, table=given)
        return result

    def train(
        self,
        table_or_folder: FilePath | bytes | DataFrame,
        measures: Measures = None,
        masks: FilePath | None = None,
        *,
        options: Document = None,
        **fields: Any,
    ) -> Classifier:
        """The classifier of `evaluate`, from a table or from a folder with a subfolder for each class.

        Scoring options, among the others or as `scoring`, say how a folder is scored, or a table was.
        """
        operation, given = at_route("/v1/train"), table_or_folder
        if isinstance(fields.get("scoring"), str | os.PathLike):
            fields["scoring"] = load_document(fields["scoring"])
        parsed = parsed_for(operation, options, {"measures": listed(measures), **fields})
        table = table_of(given) if isinstance(given, DataFrame) else given
        if isinstance(given, str | os.PathLike) and (folder := Path(given)).is_dir():
            score = at_route("/v1/score")
            parsed = parsed.model_copy(update={"scoring": parsed.scoring or score.options()})
            names, pairs = gather(
                [folder], Path(masks) if masks else None, parsed.scoring.mask_suffix, warnings.warn
            )
            table = folder_table(
                folder, names, dict(self.replies(score, pairs, parsed.scoring)), parsed.label
            )
        elif masks:
            raise InputError("`masks` goes with a folder of images. A table is already scored.")
        model: Classifier = self.run(operation, parsed, table=table)
        return model

    def _items(
        self,
        run: Callable[..., Iterator[tuple[int, ScoreResult | RugosityError]]],
        images: Inputs,
        measures: Measures,
        masks: Inputs | None,
        model: ModelInput | None,
        options: Document,
        fields: Mapping[str, Any],
    ) -> Iterator[BatchItem]:
        operation, source = at_route("/v1/score"), model_source(model)
        parsed = parsed_for(operation, options, {"measures": listed(measures), **fields}, source)
        names, pairs = paired(images, masks, parsed.mask_suffix)
        return (
            BatchItem.of(index, names[index], reply) for index, reply in run(operation, pairs, parsed, source)
        )

    def _one(
        self,
        route: str,
        options: Document,
        fields: Mapping[str, Any],
        format: str = REPLY,
        model: Source | None = None,
        **parts: Input | None,
    ) -> Any:
        operation = at_route(route)
        return self.run(
            operation, parsed_for(operation, options, fields, model), format, model=model, **parts
        )

    def _many(
        self,
        route: str,
        options: Document,
        fields: Mapping[str, Any],
        images: Inputs,
        masks: Inputs | None,
        model: Source | None = None,
    ) -> Any:
        operation = at_route(route)
        parsed = parsed_for(operation, options, fields, model)
        return self.run_all(operation, *paired(images, masks, parsed.mask_suffix), parsed, model)

    def _defect_file(
        self,
        format: str,
        image: Input,
        mask: Input | None,
        model: ModelInput | None,
        options: Document,
        fields: Mapping[str, Any],
    ) -> io.BytesIO:
        file = self._one("/v1/defects", options, fields, format, model_source(model), image=image, mask=mask)
        return io.BytesIO(file.body)
