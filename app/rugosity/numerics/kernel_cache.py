"""Compiled kernels on disk, named by the sources that they were compiled from.

numba's own cache goes stale when a helper in another file changes, refuses a read-only folder, and shares an
index file that two compiling processes can corrupt. Here each compiled form is one file that never changes.
It begins with a checksum, because damaged machine code would crash whatever loads it.
"""

import hashlib
import io
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent.parent
# A pattern, because parsing every module would slow each start. What it finds in excess does no harm.
_IMPORT = re.compile(r"^ *(?:from (\.+|rugosity\b\.?)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("RUGOSITY_CACHE_DIR") or user_cache_path("rugosity"))


@cache
def source_digest(path: Path) -> str:
    """A hash of a module and of all that it imports from this package."""
    found, unread = {path}, [path]
    while unread:
        new = _imports(unread.pop()) - found
        found |= new
        unread += new
    return hashlib.sha256(
        b"".join(hashlib.sha256(_source(file)).digest() for file in sorted(found))
    ).hexdigest()


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _imports(path: Path) -> set[Path]:
    # Nothing in core is compiled into a kernel, and the package's own front imports everything.
    return {
        file
        for module in _imported_names(path)
        if module != _PACKAGE and not module.is_relative_to(_PACKAGE / "core")
        for file in (module.with_suffix(".py"), module / "__init__.py")
        if file.is_file()
    }


def _imported_names(path: Path) -> Iterator[Path]:
    """As paths without an ending. Some are functions or constants, and name no file."""
    for root, module, names in _IMPORT.findall(re.sub("#.*", "", _source(path).decode())):
        if root:
            base = path.parents[len(root) - 1] if root.startswith(".") else _PACKAGE
            parent = base.joinpath(*module.split("."))
            yield parent
            yield from (parent / name for name in re.findall(r"\w+", names))
        else:
            yield from (
                _PACKAGE.joinpath(*name.split(".")) for name in re.findall(r"rugosity\.([\w.]+)", names)
            )


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so that one kernel's file cannot pass for another's."""
    return hashlib.sha256(path.name.encode() + payload).digest()


class _Loader(pickle.Unpickler):
    """Each of numba's array helpers names its module, for globals that only object mode would read.

    Importing those modules brings in SciPy and much of the compiler, which takes a fifth of a short command.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if (module, name) != ("numba.core.environment", "_rebuild_env"):
            return found
        return lambda home, *rest: found(__name__ if home.startswith("numba.np.") else home, *rest)


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        # Read now: the file may be edited before the kernel is first called.
        self._sources = source_digest(Path(function.__code__.co_filename))

    def _path(self, signature: Any, codegen: Any) -> Path:
        toolchain = (sys.version_info[:2], numba.__version__, np.__version__, numba.config.BOUNDSCHECK)
        key = repr((self._sources, str(signature), codegen.magic_tuple(), toolchain))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, payload):  # It is compiled again, and the file replaced.
            return None
        # Loaded code needs only the allocator. The rest of the compiler would take half a second to import.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *_Loader(io.BytesIO(payload)).load())

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        path = self._path(signature, result.codegen)
        payload = dumps(result._reduce())
        draft = path.with_name(f"{path.name}.{os.getpid()}")
        # Where the folder cannot be written, the kernel lives only as long as this process.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(path, payload) + payload)
            draft.replace(path)
