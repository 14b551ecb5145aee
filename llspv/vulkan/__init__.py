"""Runs kernels on a Vulkan device, with NumPy arrays as arguments. `docs/launcher.md` describes it.

| File | Its job |
|---|---|
| `arguments.py` | What a caller passes besides arrays and numbers |
| `ranges.py` | A launch's range as dispatches |
| `abilities.py` | What a physical device can do, by the layout file's names |
| `context.py` | The logical device, its memory and its queue |
| `resources.py` | Buffers and images |
| `pipelines.py` | Descriptor sets and shader stages |
| `kernels.py` | A module, and the calls of its kernels |
| `device.py` | The class that a user starts from |
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .arguments import LaunchError, Local, Sampler, Texels

if TYPE_CHECKING:
    from .device import Buffer, Device, Image, Kernel, Program

__all__ = ["Buffer", "Device", "Image", "Kernel", "LaunchError", "Local", "Program", "Sampler", "Texels"]


def __getattr__(name: str) -> object:
    """The binding opens Vulkan's loader when it is imported, which a process that only describes launches may lack."""
    if name not in __all__:
        raise AttributeError(f"module 'llspv.vulkan' has no attribute '{name}'")
    try:
        return getattr(import_module(".device", __name__), name)
    except (ModuleNotFoundError, OSError) as error:
        remedy = "run `pip install numpy vulkan`, and install a Vulkan driver"
        raise ImportError(f"llspv.vulkan cannot load its Vulkan binding ({error}): {remedy}") from error
