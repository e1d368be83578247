"""The `kernel` decorator: numba's `njit`, with declared signatures and a content-keyed cache."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numba
from numba.core import types
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.typeconv import Conversion

from robot_audition.kernels.cache import KernelCache
from robot_audition.kernels.callee import CalleeDispatcher

# One item for each argument: a numba type or an example value. A function defers their creation.
type Signature = Sequence[Any] | Callable[[], Sequence[Any]]

DEFAULT_OPTIONS = {
    "nopython": True,
    "no_cfunc_wrapper": True,
    # Left unset, these two would be inherited from whichever caller is compiled first.
    "fastmath": False,
    "error_model": "numpy",
}

_kernels: list["Kernel"] = []


class Kernel(CPUDispatcher):
    """A numba dispatcher. It compiles, or loads from the cache, on the first call."""

    def __init__(
        self, function: Callable, signature: Signature | None, options: dict[str, Any]
    ) -> None:
        self._callee = CalleeDispatcher(function, options)
        self._signature = signature
        super().__init__(function, targetoptions=options)
        self._cache = KernelCache(self, CompileResult._rebuild)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        """What a calling kernel sees."""
        return types.Dispatcher(self._callee)

    @cached_property
    def declared_types(self) -> tuple[types.Type, ...] | None:
        items = self._signature() if callable(self._signature) else self._signature
        if items is None:
            return None
        return tuple(item if isinstance(item, types.Type) else numba.typeof(item) for item in items)

    def compile(self, argument_types: tuple[types.Type, ...]) -> Callable:
        """Use the declared signature if `argument_types` convert to it without loss."""
        self._compilation_chain_init_hook()  # loads numba's extensions; `load_kernels` needs it
        declared = self.declared_types
        if declared and argument_types != declared and self._can_convert(argument_types, declared):
            entry_point = super().compile(declared)
            self._insert([argument._code for argument in argument_types], entry_point, False)
            return entry_point
        return super().compile(argument_types)

    def add_overload(self, result: CompileResult) -> None:
        for environment in result._find_referenced_environments():  # those of the callees
            result.codegen.set_env(environment.env_name, environment)
        super().add_overload(result)

    def _can_convert(self, actual: Sequence[types.Type], declared: Sequence[types.Type]) -> bool:
        conversions = map(self.typingctx.can_convert, actual, declared)
        return all(kind is not None and kind <= Conversion.safe for kind in conversions)


def kernel(
    function: Callable | None = None, *, signature: Signature | None = None, **options: Any
) -> Any:
    """Compile a function. Use as `@kernel`, or as `@kernel(...)` with `njit`'s options.

    Give `signature` for a kernel that Python calls, so that `load_kernels` can load it ahead of
    time. Arguments that do not convert to it still work, but compile another specialization.
    """
    if function is None:
        return partial(kernel, signature=signature, **options)
    if numba.config.DISABLE_JIT:
        return function
    _kernels.append(Kernel(function, signature, DEFAULT_OPTIONS | options))
    return _kernels[-1]


def vector_kernel(function: Callable | None = None, **options: Any) -> Any:
    """A kernel over finite numbers, whose sums may be reordered so that they vectorize."""
    return kernel(function, fastmath=True, **options)


def load_kernels() -> None:
    """Compile, or load from the cache, the declared signature of each kernel imported so far."""
    for dispatcher in _kernels:
        if dispatcher.declared_types is not None:
            dispatcher.compile(dispatcher.declared_types)


def find_undeclared_specializations() -> list[str]:
    """The calls from Python so far that `load_kernels` does not cover, as `name(types)`."""
    return [
        f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__name__}{argument_types}"
        for dispatcher in _kernels
        for argument_types in dispatcher.signatures
        if argument_types != dispatcher.declared_types
    ]
