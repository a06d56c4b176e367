"""Options turned into the calls that each region needs, and the keys that they fill."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from rugosity.core.errors import InvalidOptionsError
from rugosity.core.measure import Measure
from rugosity.operations.arrangement import Makeup
from rugosity.operations.score.results import Column
from rugosity.options.selection import MeasureChoice
from rugosity.regions.steps import Step

MAX_COLUMNS = 16_000  # With the descriptive columns, still within a spreadsheet's 16,384.
_SECONDS_PER_CALL = 4e-6
_SECONDS_PER_KEY = 0.3e-6


class Version(NamedTuple):
    """One form of a region's pixels, which all the measures that ask for it share."""

    channel: str | None = None
    steps: tuple[Step, ...] = ()
    """The measure's own, which follow the request's."""


class PlannedMeasure(NamedTuple):
    measure: Measure
    version: Version
    by_slice: bool
    scale: int
    outputs: tuple[str, ...]
    keys: tuple[str, ...]

    def cost(self, inside: int, depth: int | None) -> float:
        if depth and not self.by_slice:
            return self.measure.volume_cost(max(1, inside // self.scale**3))
        return (depth or 1) * self.measure.cost(max(1, inside // (depth or 1) // self.scale**2))

    def memory(self, area: int, inside: int, depth: int | None) -> int:
        if depth and not self.by_slice:
            block = self.scale**3
            own = self.measure.volume_memory(area // block, inside // block)
        else:  # What measures share is kept for every slice.
            block, slices = self.scale**2, depth or 1
            own = slices * self.measure.memory(area // slices // block, inside // slices // block)
        return own + (self.scale > 1) * 9 * area // block


@dataclass(frozen=True, slots=True)
class Plan:
    versions: dict[Version, list[PlannedMeasure]]
    """The calls on one patch are adjacent, so that only one coarse patch is held at a time."""
    columns: dict[str, Column]
    uses_color: bool
    reach: float
    """The millimeters around a region that its measures read."""
    key_bytes: int
    """The length of all the keys together."""

    @property
    def calls(self) -> list[PlannedMeasure]:
        return [call for calls in self.versions.values() for call in calls]

    def cost(self, calls: list[PlannedMeasure], inside: int, depth: int | None) -> float:
        """Seconds for one region."""
        return sum(
            _SECONDS_PER_CALL + len(call.keys) * _SECONDS_PER_KEY + call.cost(inside, depth) for call in calls
        )

    def memory(
        self, calls: list[PlannedMeasure], area: int, inside: int, depth: int | None, itemsize: int
    ) -> int:
        """Bytes for one region: its patches, what their measures share, and the costliest call."""
        patches = (itemsize + 2) * area * (4 if self.uses_color else 1)
        return patches + max(call.memory(area, inside, depth) for call in calls)


def plan_for(selections: tuple[MeasureChoice, ...], makeup: Makeup) -> Plan:
    if (
        sum(len(each.scales) * len(each.outputs) for each in selections) * len(makeup.channels or "1")
        > MAX_COLUMNS
    ):
        raise InvalidOptionsError(f"That is over {MAX_COLUMNS:,} features. Ask for fewer scales or outputs.")
    calls: list[PlannedMeasure] = []
    columns: dict[str, Column] = {}
    suffixes = _channel_suffixes(makeup.channels)
    for selection in selections:
        measure, outputs = selection.params, selection.outputs_in(3 if makeup.depth else 2)
        together = measure.uses_color and makeup.picture
        for channel, suffix in ({} if together else suffixes).items() or [(None, "")]:
            version = Version(channel, selection.preprocess)
            for scale in selection.scales:
                keys = tuple(
                    selection.key(output, scale, volume=bool(makeup.depth)) + suffix for output in outputs
                )
                for key, output in zip(keys, outputs, strict=True):
                    _add(columns, key, _column(selection, output, scale, channel, makeup))
                calls.append(
                    PlannedMeasure(measure, version, _by_slice(measure, makeup), scale, outputs, keys)
                )
    versions: dict[Version, list[PlannedMeasure]] = {call.version: [] for call in calls}
    for call in sorted(calls, key=lambda call: (call.by_slice, call.scale)):
        versions[call.version].append(call)
    uses_color = makeup.picture and any(call.measure.uses_color for call in calls)
    reach = max(call.measure.reach for call in calls)
    return Plan(versions, columns, uses_color, reach, sum(map(len, columns)))


def _by_slice(measure: Measure, makeup: Makeup) -> bool:
    """A volume of one slice is a plane, to all but the measures of physical size."""
    if makeup.depth == 1 and not measure.reach:
        return not any(output.dimensions for output in measure.outputs().values())
    return bool(makeup.depth) and not measure.volumetric


def _channel_suffixes(names: tuple[str, ...]) -> dict[str, str]:
    """A key has only letters, digits and single underscores of a channel's name."""
    words = [re.sub(r"[\W_]+", "_", name).strip("_")[:64] for name in names]
    if not all(words) or len({word.casefold() for word in words}) < len(words):
        words = [f"{word}_{index}".lstrip("_") for index, word in enumerate(words)]
    return {name: f"__channel_{word}" for name, word in zip(names, words, strict=True)}


def _column(selection: MeasureChoice, output: str, scale: int, channel: str | None, makeup: Makeup) -> Column:
    measure = selection.params
    return Column(
        measure=measure.name,
        revision=measure.revision,
        output=output,
        scale=scale,
        channel=channel,
        params=measure.model_dump(mode="json", exclude_defaults=True, exclude=set(measure.unkeyed)),
        preprocess=[step.model_dump(mode="json") for step in selection.preprocess],
        dimensions=3 if makeup.depth and selection.is_3d else 2,
        by_slice=bool(makeup.depth) and not selection.is_3d,
        ibsi=measure.outputs()[output].ibsi,
    )


def _add(columns: dict[str, Column], key: str, column: Column) -> None:
    if columns.setdefault(key, column) != column:
        raise InvalidOptionsError(f"Two different features would be called {key!r}. Give each its own id.")
