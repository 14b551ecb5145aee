"""Translates LLVM IR to SPIR-V for OpenCL and Vulkan."""

__version__ = "0.1.0"

# The public names load on first use: the command's thin paths import this package and must start at once.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import Result, link, shut_down, translate, translate_file, translate_many, translate_source, warm_up
    from .diagnostics import Diagnostic, OptionError, TranslationError

__all__ = [
    "Diagnostic",
    "OptionError",
    "Result",
    "TranslationError",
    "link",
    "shut_down",
    "translate",
    "translate_file",
    "translate_many",
    "translate_source",
    "warm_up",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'llspv' has no attribute '{name}'")
    from . import api

    return getattr(api, name)
