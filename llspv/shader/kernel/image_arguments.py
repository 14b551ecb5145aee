"""A kernel's image and sampler arguments as descriptors, and the hidden arguments that the host derives from them."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.images import DIM_BUFFER
from ...ir.types import F32, Type, handle
from ...ir.values import Argument, Function, Value
from ...layout import KernelLayout
from ...target import Target

_READ_ONLY: Final = 0
_READ_WRITE: Final = 2
_KINDS: Final = {
    (False, False): "sampled_image",
    (True, False): "storage_image",
    (False, True): "uniform_texel_buffer",
    (True, True): "storage_texel_buffer",
}


class ImageArgument:
    def __init__(self, argument: Argument, target: Target) -> None:
        self.argument = argument
        self.dim, _, arrayed, multisampled, _, _, self.access = (*argument.type.numbers, _READ_ONLY)[:7]
        self.arrayed = bool(arrayed)
        self.multisampled = bool(multisampled)
        self.is_buffer = self.dim == DIM_BUFFER
        self.dimensions = 1 if self.is_buffer else self.dim + 1
        # Without separate samplers there is no sampled image to fetch from.
        self.is_storage = self.access != _READ_ONLY or not target.separate_samplers
        self.has_levels = not (self.is_storage or self.is_buffer or self.multisampled)
        self.kind = _KINDS[self.is_storage, self.is_buffer]
        forms = {"_buffer": self.is_buffer, "_array": self.arrayed, "_msaa": self.multisampled}
        self.type_name = f"{self.dimensions}d" + "".join([suffix for suffix, holds in forms.items() if holds])
        # The type that the argument's own descriptor is accessed as, once an access has settled it.
        self.texel: Type | None = None

    def declare(self, argument: Argument, texel: Type) -> None:
        numbers = (self.dim, 0, int(self.arrayed), int(self.multisampled), 2 if self.is_storage else 1, 0)
        argument.type = handle("spirv.Image", (texel,), numbers)


class ImageArguments:
    def __init__(self, function: Function, target: Target, described: KernelLayout | None) -> None:
        self.function = function
        self.described = described
        self.images: dict[Value, ImageArgument] = {}
        self.ordinals: dict[Value, int] = {}
        self.derived: dict[tuple[Value, str, Type], Argument] = {}
        # The image behind each descriptor, and the descriptors that are read and written.
        self.views: dict[Value, ImageArgument] = {}
        self.read: set[Value] = set()
        self.written: set[Value] = set()
        for argument in function.arguments:
            if argument.type.name == "spirv.Image":
                self.images[argument] = self.views[argument] = ImageArgument(argument, target)
                self.images[argument].declare(argument, F32)
        if described is not None:
            for argument, place in zip(function.arguments, described["args"], strict=True):
                self.ordinals[argument] = place["ordinal"]
                if argument in self.images:
                    place["kind"] = self.images[argument].kind
                    place["image_type"] = self.images[argument].type_name

    def image(self, value: Value) -> ImageArgument:
        self.check(value)
        return self.images[value]

    def check(self, value: Value) -> None:
        if value not in self.ordinals and value not in self.images:
            raise Unsupported(
                "a shader cannot keep an image or sampler in memory", "use the kernel's argument directly", value
            )

    def derive(self, source: Value, name: str, kind: str, type: Type) -> Argument:
        """The hidden argument of that name for `source`."""
        key = (source, name, type)
        if key not in self.derived:
            assert self.described is not None
            self.derived[key] = Argument(type, f"{source.name}.{name}")
            self.function.arguments.append(self.derived[key])
            place = self.described.setdefault("implicit_args", [])
            place.append({"ordinal": self.ordinals[source], "name": name, "kind": kind})
        return self.derived[key]

    def view(self, image: ImageArgument, texel: Type, writes: bool = False) -> Value:
        """A descriptor has one texel type, so an image that is accessed as several is bound once for each."""
        if image.texel is None or image.texel is texel:
            image.texel, argument = texel, image.argument
            if self.described is not None:
                self.described["args"][self.ordinals[argument]]["texels"] = "float" if texel.is_float else "integer"
        else:
            argument = self.derive(image.argument, "image", image.kind, texel)
        image.declare(argument, texel)
        self.views[argument] = image
        (self.written if writes else self.read).add(argument)
        return argument

    def decorate(self, target: Target) -> None:
        """A storage image without a format needs a feature for each kind of access that is not ruled out."""
        storage = {view: image for view, image in self.views.items() if image.is_storage}
        # OpenCL leaves a write to an image undefined if another argument has it as read_only.
        overlapping = {view for view in self.read | self.written if self.views[view].access != _READ_ONLY}
        if len(overlapping) < 2 or not self.written:
            overlapping.clear()
        for view, image in storage.items():
            is_aliased = view in overlapping
            holds = {
                "NonReadable": view not in self.read,
                "NonWritable": view not in self.written and not (is_aliased and target.works_round("non-writable")),
                # This lets a fence order the accesses.
                "Coherent": image.access == _READ_WRITE,
                "Aliased": is_aliased,
            }
            view.decorations = tuple([(name,) for name, is_so in holds.items() if is_so])
