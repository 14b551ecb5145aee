"""LLVM, as llvmlite ships it. The only module that imports llvmlite.

Importing `llvmlite.binding` takes twice as long as all else in a short run. So the few functions that every input
needs are called in llvmlite's library directly, and only the rare jobs import it.
"""

from __future__ import annotations

import os
import sys

from ..system import LLVMLITE_LIBRARY, WINDOWS

BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


class Rejected(Exception):
    """Its one argument is LLVM's message, in bytes."""


class Library:
    """Holds one module at a time."""

    def __init__(self, llvmlite_folder: str) -> None:
        # The parent imports this module too, and has no use for ctypes.
        from ctypes import CDLL, POINTER, c_char_p, c_int, c_size_t, c_void_p

        text_out = POINTER(c_char_p)
        # The result, then the parameters.
        functions = {
            "SetCommandLine": (None, c_char_p, c_char_p),
            "ContextCreate": (c_void_p,),
            "ContextDispose": (None, c_void_p),
            "ParseAssembly": (c_void_p, c_void_p, c_char_p, text_out),
            "ParseBitcode": (c_void_p, c_void_p, c_char_p, c_size_t, text_out),
            "VerifyModule": (c_int, c_void_p, text_out),
            "PrintModuleToString": (None, c_void_p, text_out),
            "DisposeString": (None, c_char_p),
        }
        self._folder = llvmlite_folder
        if WINDOWS:
            # The package tells Windows where the library's own dependencies are.
            self._find_llvmlite()
            import llvmlite  # noqa: F401
        library = CDLL(os.path.join(llvmlite_folder, "binding", LLVMLITE_LIBRARY))
        self._call = {name: getattr(library, f"LLVMPY_{name}") for name in functions}
        for name, (result, *parameters) in functions.items():
            self._call[name].restype, self._call[name].argtypes = result, parameters
        # Where LLVM leaves a text, for `_take`.
        self._text = c_char_p()
        self._context: int | None = None
        self._module: int | None = None
        # Otherwise a broken module with debug information aborts inside the parser.
        self._call["SetCommandLine"](b"llspv", b"--disable-auto-upgrade-debug-info")

    def parse(self, source: bytes) -> None:
        self.free()
        # A context of its own keeps type names stable and memory flat.
        self._context = self._call["ContextCreate"]()
        if source.startswith(BITCODE_MAGIC):
            self._module = self._call["ParseBitcode"](self._context, source, len(source), self._text)
        else:
            self._module = self._call["ParseAssembly"](self._context, source, self._text)
        if not self._module or self._text:
            raise Rejected(self._take())

    def complaints(self) -> bytes:
        self._call["VerifyModule"](self._module, self._text)
        return self._take()

    def printed(self) -> bytes:
        self._call["PrintModuleToString"](self._module, self._text)
        return self._take()

    def free(self) -> None:
        """A context takes its module with it."""
        if self._context:
            self._call["ContextDispose"](self._context)
        self._context = self._module = None

    def _take(self) -> bytes:
        content = self._text.value or b""
        self._call["DisposeString"](self._text)
        self._text.value = None
        return content

    def without_debug_information(self, source: bytes) -> bytes:
        """As bitcode."""
        self._find_llvmlite()
        from llvmlite import binding

        is_bitcode = source.startswith(BITCODE_MAGIC)
        parse, content = (binding.parse_bitcode, source) if is_bitcode else (binding.parse_assembly, _ascii(source))
        with (
            binding.create_context() as context,
            parse(content, context) as module,
            binding.create_pipeline_tuning_options(0) as tuning,
            binding.create_pass_builder(None, tuning) as builder,
        ):
            manager = binding.create_new_module_pass_manager()
            manager.add_strip_symbols_pass()
            manager.run(module, builder)
            # close() picks a method that frees nothing.
            binding.NewPassManager._dispose(manager)
            manager.detach()
            return bytes(module.as_bitcode())

    def linked(self, texts: list[bytes]) -> bytes:
        """Printed modules joined into one, as bitcode."""
        self._find_llvmlite()
        from llvmlite import binding

        with binding.create_context() as context, binding.parse_assembly("", context) as whole:
            for text in texts:
                with binding.parse_assembly(_ascii(text), context) as module:
                    for function in module.functions if module.triple.startswith("spir") else ():
                        # So source/recipes.py marks an `inline` function that it had to make an ordinary one.
                        is_inline = function.visibility == binding.Visibility.protected and not function.is_declaration
                        if is_inline and function.linkage == binding.Linkage.external:
                            function.linkage = binding.Linkage.weak_odr
                    try:
                        whole.link_in(module)
                    except RuntimeError as error:
                        raise Rejected(str(error).encode()) from None
            return bytes(whole.as_bitcode())

    def _find_llvmlite(self) -> None:
        """LLVM's process starts with only the standard library on its path."""
        if os.path.dirname(self._folder) not in sys.path:
            sys.path.append(os.path.dirname(self._folder))


def _ascii(text: bytes) -> str:
    """llvmlite takes only UTF-8, while LLVM allows any byte in a string, where `\\XX` means the same."""
    return text.decode("latin-1").translate({byte: f"\\{byte:02X}" for byte in range(0x80, 0x100)})
