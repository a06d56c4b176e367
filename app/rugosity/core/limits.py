"""Bounds on one job, checked before its work is done."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from rugosity.core.errors import TooCostlyError, TooMuchMemoryError
from rugosity.core.machine import available_memory

# Estimates hold to a factor of three. Work nearer the deadline than this is tried, and stopped if it must be.
_REFUSAL_MARGIN = 2.0

# The pool sets this to learn a job's estimate before the work starts, and may raise to put the job off.
estimate_listener: ContextVar[Callable[[float], None] | None] = ContextVar("estimate_listener", default=None)
# Likewise for the bytes that the job is about to hold in all.
memory_listener: ContextVar[Callable[[int], None] | None] = ContextVar("memory_listener", default=None)


def announce_cost(seconds: float) -> None:
    """Tell the pool, if there is one, about work that is about to start."""
    if listener := estimate_listener.get():
        listener(seconds)


class Limits(BaseSettings):
    """Each is also read from the environment, as RUGOSITY_ and its name in capitals."""

    model_config = SettingsConfigDict(env_prefix="RUGOSITY_", frozen=True, allow_inf_nan=False)

    max_pixels: int = Field(250_000_000, ge=1, description="Decoded pixels in one image, over all frames.")
    max_regions: int = Field(100_000, ge=1, description="Regions or segments in one image, over all frames.")
    max_map_cells: int = Field(
        1_000_000, ge=1, description="Cells in a JSON map, or points in a profiles reply."
    )
    deadline_seconds: float = Field(60, gt=0, description="Time allowed for one image.")
    job_memory_bytes: int = Field(
        default_factory=lambda: available_memory() // 2,
        ge=2**20,
        description="Memory for the work on one image. By default it follows from the container's limit.",
    )

    def allows(self, seconds: float, memory: int) -> bool:
        return seconds <= _REFUSAL_MARGIN * self.deadline_seconds and memory <= self.job_memory_bytes

    def admit(self, seconds: float, remedy: Callable[[], str]) -> None:
        """Refuse work whose one-core estimate is far past the deadline. `remedy` says what would fit."""
        if seconds > _REFUSAL_MARGIN * self.deadline_seconds:
            raise TooCostlyError(
                f"This would take about {seconds:,.0f} s, and the limit is {self.deadline_seconds:g} s "
                f"(RUGOSITY_DEADLINE_SECONDS). {remedy()}"
            )
        announce_cost(seconds)

    def require_memory(self, needed: int, remedy: Callable[[], str]) -> None:
        """Refuse work that would hold more than a job may. `remedy` says what would fit."""
        if needed > self.job_memory_bytes:
            raise TooMuchMemoryError(
                f"This would take about {needed / 1e6:,.0f} MB of memory, and a job may have "
                f"{self.job_memory_bytes / 1e6:,.0f} MB (RUGOSITY_JOB_MEMORY_BYTES). {remedy()}"
            )
        if listener := memory_listener.get():
            listener(needed)


@cache
def default_limits() -> Limits:
    return Limits()


def usual_limits() -> Limits:
    """Whatever the environment says: a low limit on requests must not stop the warm-up."""
    return Limits.model_construct()
