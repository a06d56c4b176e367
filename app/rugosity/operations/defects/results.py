"""The reply to a search for defects."""

from typing import Literal

from pydantic import Field

from rugosity.core.model import Box, Notice, Reply
from rugosity.operations.image_info import ImageInfo

SHORTFALLS = ("nothing_to_judge", "too_little_inspected")
Drift = Literal["size", "exposure", "color"]


class Segment(Reply):
    index: int = Field(description="From 0, along the strip or row by row.")
    box: Box
    score: float | None = Field(description="Higher is more suspect. Null where there is nothing to judge.")
    rank: int | None = Field(description="1 for the highest score; ties go by index. Null with the score.")
    is_defect: bool = Field(description="The score is above the threshold.")
    value: float | None = Field(None, description="The measure's own value, when a measure is the method.")
    flaw: Box | None = Field(
        None, description="Where the strongest flaw of a flagged segment lies. Null for a measure."
    )


class Flaw(Reply):
    box: Box
    score: float = Field(description="Its highest.")
    area: int = Field(description="In pixels.")
    length: float = Field(description="Between its two farthest points, in pixels.")
    area_mm2: float | None = Field(description="Null where the spacing is not known, as is `length_mm`.")
    length_mm: float | None


class DefectResult(Reply):
    method: str
    threshold: float
    defect_found: bool | None = Field(
        description="Null when nothing is flagged, but too little was inspected to pass the image."
    )
    inspected_share: float | None = Field(None, description="The share of the image that was judged.")
    indices: list[int] = Field(description="The flagged segments, in rising order.")
    segments: list[Segment]
    flaws: list[Flaw] = Field(
        default_factory=list, description="The highest score first. None for a measure."
    )
    drift: list[Drift] = Field(
        default_factory=list, description="With a model: how the image is unlike all of its references."
    )
    excluded: list[Box] = Field(description="Margins that were taken not to be material, and not inspected.")
    warnings: list[Notice]
    image: ImageInfo | None = Field(None, description="Null inside a scoring reply, which has its own.")

    @property
    def shortfall(self) -> str | None:
        """Why too little was inspected to pass the image, or to calibrate on it."""
        return next((each.detail for each in self.warnings if each.code in SHORTFALLS), None)

    @property
    def highest_score(self) -> float | None:
        return max((segment.score for segment in self.segments if segment.score is not None), default=None)

    @property
    def why_no_verdict(self) -> str | None:
        return self.shortfall if self.defect_found is None else None

    @property
    def verdict(self) -> str:
        """For people to read."""
        return {True: "defect", False: "pass", None: "no verdict"}[self.defect_found]
