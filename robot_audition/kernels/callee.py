"""Compiles a kernel to LLVM IR only, for the kernels that call it.

By default numba builds Python wrappers for every function, optimizes it and generates its machine
code, and then repeats the last two steps inside each caller. A callee needs none of that: the
entry point that Python calls links in the IR of its whole call graph and optimizes it once.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, compile_result
from numba.core.registry import CPUDispatcher

from robot_audition.kernels.cache import KernelCache


class _IrLibrary(JITCodeLibrary):
    """An LLVM module that can be linked into another and is never executed itself."""

    def _optimize_final_module(self) -> None:
        """Left to the entry point. Skipping the function passes too would slow its code by 8%."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def serialize_using_object_code(self) -> tuple[str, str, bytes]:
        return self.serialize_using_bitcode()


class _IrCompiler(Compiler):
    def compile_extra(self, function: Callable) -> CompileResult:
        target_context = self.state.targetctx
        self.state.library = _IrLibrary(target_context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # With no machine code there is no entry point, which numba also uses as a lookup key.
        target_context.insert_user_function(result.fndesc, result.fndesc, [result.library])
        return result._replace(entry_point=result.fndesc, type_annotation=None)


def _rebuild_ir_result(target_context: Any, *payload: Any) -> CompileResult:
    (name, _, bitcode), descriptor, environment, signature, *_, environments = payload
    library = _IrLibrary(target_context.codegen(), name)
    library._final_module = llvm.parse_bitcode(bitcode)
    library._finalize_final_module()
    return compile_result(
        target_context=target_context,
        typing_context=target_context.typing_context,
        library=library,
        environment=environment,
        referenced_envs=environments,
        entry_point=descriptor,
        fndesc=descriptor,
        signature=signature,
        objectmode=False,
    )


class CalleeDispatcher(CPUDispatcher):
    """The form of a kernel that other kernels call. Python cannot call it."""

    def __init__(self, function: Callable, options: dict[str, Any]) -> None:
        options = options | {"no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_IrCompiler)
        self._cache = KernelCache(self, _rebuild_ir_result)

    def add_overload(self, result: CompileResult) -> None:
        self.overloads[tuple(result.signature.args)] = result
