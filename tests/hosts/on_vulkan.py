"""Runs jobs through `llspv.vulkan`, on a device that has only what the module's layout file lists."""

import contextlib
import io

import numpy as np

from llspv.vulkan import Buffer, Device, Texels
from llspv.vulkan import Image as DeviceImage

from .jobs import Linked, Outcome, array_like

_devices = {}


def device_for(*layouts):
    """Modules with device addresses get staging buffers, as on a discrete GPU, so that the tests run both ways."""
    needs = frozenset(name for layout in layouts for key in ("features", "extensions") for name in layout.get(key, ()))
    key = layouts[0]["target_env"], needs
    if key not in _devices:
        _devices[key] = Device(only_for=layouts, staging="bufferDeviceAddress" in needs)
    return _devices[key]


def _create(device, place, argument):
    if isinstance(argument, Texels):
        return device.image(argument)
    if isinstance(argument, Linked):
        argument = argument.data
    if place["kind"] == "value":
        # Tests give a value's exact bytes, as to clSetKernelArg.
        return argument if isinstance(argument, bytes) else argument.tobytes()
    # As bytes, which the launcher takes for a pointer to any type.
    return device.buffer(np.frombuffer(argument.tobytes(), np.uint8)) if isinstance(argument, np.ndarray) else argument


def _link(objects, args):
    for buffer, argument in zip(objects, args, strict=True):
        if isinstance(argument, Linked):
            data = buffer.read()
            for at, (target, offset) in argument.links.items():
                data[at : at + 8].view(np.uint64)[0] = objects[target].address + offset
            buffer.write(data)


def _read(resource, argument):
    if isinstance(resource, Buffer):
        return array_like(resource.read(), argument.data if isinstance(argument, Linked) else argument)
    return [resource.read(level) for level in range(len(resource.shapes))] if argument.mipmaps else resource.read()


def _check_access(places, args, arrays):
    """The launcher copies back only what the layout says may be written."""
    written = {id(args[place["ordinal"]]) for place in places if "write" in place.get("access", "write")}
    for ordinal, array in arrays.items():
        if id(args[ordinal]) not in written and array.tobytes() != args[ordinal].tobytes():
            raise AssertionError(f"argument {ordinal} changed, and its access is '{places[ordinal]['access']}'")


class Host:
    def __init__(self):
        self.token = self.device = self.program = None

    def run(self, job):
        if job.program != self.token:
            self.device = device_for(job.layout)
            self.program, self.token = self.device.load(job.code, job.layout), job.program
        kernel = self.program[job.kernel]
        places = kernel.layout["args"]
        # One array passed twice is one buffer, so that the two arguments alias.
        made = {id(each): _create(self.device, place, each) for place, each in zip(places, job.args, strict=True)}
        objects = [made[id(argument)] for argument in job.args]
        _link(objects, job.args)
        dimensions = len(job.global_size)
        local_size = job.local_size or (None if kernel.layout["required_workgroup_size"] else (1,) * dimensions)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            kernel(
                *objects, global_size=job.global_size, local_size=local_size, offset=job.offset, constants=job.constants
            )
        arrays = {
            ordinal: _read(each, job.args[ordinal])
            for ordinal, each in enumerate(objects)
            if isinstance(each, Buffer | DeviceImage)
        }
        if not any(isinstance(argument, Linked) for argument in job.args):
            _check_access(places, job.args, arrays)
        return Outcome(arrays, printed.getvalue())
