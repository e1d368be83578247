"""An on-disk cache of compiled kernels, keyed by content.

numba's own cache is keyed by the kernel's file path and checks only that file, although callees
and global constants are compiled into the cached code. It also raises on a read-only directory or
a truncated file. Here the key covers the bytecode of the kernel and of its callees and the value
of every global that they read, so installations share entries and an entry is never stale.
"""

import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dis import EXTENDED_ARG, opmap
from enum import EnumMeta
from functools import cache
from itertools import batched
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401

FORMAT_VERSION = 1  # increment when the stored payload or the compiler pipeline changes
CHECKSUM_BYTES = 4
LOAD_GLOBAL = opmap["LOAD_GLOBAL"]
PACKAGE_PREFIX = "robot_audition."
CODE_GENERATION_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE")


def get_cache_directory() -> Path:
    """Raises RuntimeError if no variable is set and the user has no home directory."""
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(root).expanduser() / "robot_audition" / "kernels"


def _compute_digest(description: object) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:32]


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)


def _iter_global_names(code: CodeType) -> Iterator[str]:
    """`dis.get_instructions` gives the same names, but is too slow for every start-up."""
    high_bits = 0
    for opcode, argument in batched(code.co_code, 2):
        if opcode == LOAD_GLOBAL:
            yield code.co_names[(high_bits | argument) >> 1]
        high_bits = (high_bits | argument) << 8 if opcode == EXTENDED_ARG else 0


def _describe_value(value: Any, names: frozenset[str] = frozenset()) -> object:
    """What `value` contributes to compiled code, in a form whose `repr` is the same in any process.

    `names` are the attributes that the code may read, if `value` is a module.
    """
    match value:
        case Dispatcher():
            options = {key: _describe_value(option) for key, option in value.targetoptions.items()}
            return sorted(options.items()), compute_fingerprint(value.py_func)
        case CodeType():
            constants = _describe_value(value.co_consts)
            return value.co_code, value.co_names, value.co_varnames, constants
        case ModuleType() if value.__name__.startswith(PACKAGE_PREFIX):
            attributes = sorted(names & vars(value).keys())
            return [(name, _describe_value(getattr(value, name), names)) for name in attributes]
        case ModuleType():
            return value.__name__
        case np.ndarray() | np.void():
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        case types.BaseNamedTuple():
            return _describe_value(value.instance_class), _describe_value(tuple(value.types))
        case types.BaseAnonymousTuple():
            return _describe_value(tuple(value.types))
        case tuple():
            return _describe_value(type(value)), [_describe_value(item) for item in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case EnumMeta():
            return repr(value.__members__)
        case type():
            layout = getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
            return value.__module__, value.__qualname__, layout
        case _ if callable(value) and not isinstance(value, types.Type):
            module_name = getattr(value, "__module__", None) or ""
            if module_name.startswith(PACKAGE_PREFIX):  # an `overload` or `intrinsic` of ours
                return Path(str(sys.modules[module_name].__file__)).read_bytes()
            package = sys.modules.get(module_name.partition(".")[0])
            name = getattr(value, "__name__", type(value).__name__)
            return module_name, name, getattr(package, "__version__", None)
        case _:
            return repr(value)


@cache
def compute_fingerprint(function: FunctionType) -> str:
    """A hash of the bytecode of `function` and of all that it refers to, transitively."""
    code = function.__code__
    code_objects = list(_iter_code_objects(code))
    names = frozenset(name for item in code_objects for name in item.co_names)
    global_names = {name for item in code_objects for name in _iter_global_names(item)}
    namespace = function.__globals__
    referenced = {name: namespace[name] for name in global_names & namespace.keys()}
    referenced.pop(function.__name__, None)  # recursion
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    referenced.update(zip(code.co_freevars, cells, strict=True))
    if function.__doc__ is not None:
        code = code.replace(co_consts=code.co_consts[1:])
    return _compute_digest(
        (
            function.__module__,
            function.__qualname__,
            _describe_value((code, function.__defaults__)),
            [(name, _describe_value(referenced[name], names)) for name in sorted(referenced)],
        )
    )


class KernelCache(NullCache):
    """One checksummed file for each signature. A file that cannot be read or written is a miss."""

    def __init__(
        self, dispatcher: Dispatcher, rebuild_result: Callable[..., CompileResult]
    ) -> None:
        """`rebuild_result(target_context, *payload)` is the inverse of `CompileResult._reduce`."""
        self._dispatcher = dispatcher
        self._rebuild_result = rebuild_result

    def _get_path(self, signature: tuple[types.Type, ...]) -> Path:
        dispatcher = self._dispatcher
        versions = FORMAT_VERSION, numba.__version__, llvmlite.__version__, np.__version__
        platform = sys.implementation.cache_tag, dispatcher.targetctx.codegen().magic_tuple()
        settings = [getattr(config, name) for name in CODE_GENERATION_SETTINGS]
        key = versions, platform, settings, _describe_value((dispatcher, signature))
        return get_cache_directory() / f"{dispatcher.py_func.__name__}-{_compute_digest(key)}"

    def load_overload(self, signature: Any, target_context: Any) -> CompileResult | None:
        try:
            content = self._get_path(signature).read_bytes()
        except (OSError, RuntimeError):
            return None
        payload = content[CHECKSUM_BYTES:]
        if not payload or content[:CHECKSUM_BYTES] != zlib.crc32(payload).to_bytes(CHECKSUM_BYTES):
            return None
        # Unlike numba's own cache, skip `target_context.refresh()`, which imports the whole
        # compiler. Compiled code needs only the symbols of the runtime and of `hashing`.
        rtsys.initialize(target_context)
        return self._rebuild_result(target_context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        # The annotation serves only `inspect_types`, and is slow to format for large records.
        payload = serialize.dumps(result._replace(type_annotation=None)._reduce())
        with suppress(OSError, RuntimeError):
            path = self._get_path(signature)
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_suffix(f".{os.getpid()}")
            try:
                temporary_path.write_bytes(zlib.crc32(payload).to_bytes(CHECKSUM_BYTES) + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)
