"""How a machine's memory is shared among worker processes and their jobs."""

from rugosity.core.machine import available_cpus, available_memory
from rugosity.numerics.forks import CAN_FORK

_MIB = 2**20
# Each worker may spend this much on a job without asking. More comes from the memory that long jobs share.
SHORT_BYTES = 64 * _MIB
# Resident sizes, rounded: the server or command, a process with every kernel, and what a fork of it copies.
_PARENT_BYTES, _WARM_BYTES, _FORK_BYTES = 256 * _MIB, 384 * _MIB, 32 * _MIB
_BYTES_PER_DEFAULT_WORKER = 512 * _MIB


def default_workers() -> int:
    """One per core, unless so many would leave their jobs no memory."""
    each = _BYTES_PER_DEFAULT_WORKER + (0 if CAN_FORK else _WARM_BYTES)
    return max(1, min(available_cpus(), available_memory() // each))


def shared_memory(workers: int, reserved: int = 0) -> int:
    """What long jobs may hold together, beside the processes themselves and `reserved` bytes."""
    processes = workers + 1
    idle = _WARM_BYTES + processes * _FORK_BYTES if CAN_FORK else processes * _WARM_BYTES
    return max(SHORT_BYTES, available_memory() - _PARENT_BYTES - idle - processes * SHORT_BYTES - reserved)
