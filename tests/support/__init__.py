"""What the tests share: clang, spirv-val, and real drivers.

    from support import Local, compile_cl, oracle

    def test_scale(device):  # once each for opencl, vulkan and vulkan-addresses
        ir = compile_cl(SOURCE, clang=19, level="O2", std="CL1.2")
        args = [np.zeros(16, np.float32), np.float32(2), Local(64)]
        run = device.run(ir, "scale", args, global_size=16, local_size=8)
        assert_array_equal(run[0], oracle(SOURCE).run("scale", args, 16, 8)[0])

`device.run` translates (further keywords go to `llspv.translate`), validates and launches. It gives fresh arrays by
the argument's ordinal, and printf's text as `.printed`. `device.build(ir)` gives a program to `.run` many times;
`device.translate(ir)` only validates. The fixture `vulkan` has both Vulkan devices, `opencl` the OpenCL one, `opengl`
the OpenGL one, and `any_device` all four; `Device(name)` makes any. Without a `local_size`, Vulkan and OpenGL use the
required one, or 1.

| Argument | Pass |
|---|---|
| global or constant pointer | a numpy array (the same one twice aliases), None for null, or `Linked` |
| by value | a numpy scalar, or bytes, of the exact size |
| local pointer | `Local(bytes)` |
| image, sampler | `Image`, `Sampler` |

Vulkan runs through `llspv.vulkan`, with only what the layout file lists enabled. Any error from the validation layer,
which also checks synchronisation, fails the test.

| Variable | Meaning |
|---|---|
| LLSPV_TOOLS | The folder of conda environments; `.tools` by default |
| LLSPV_OPENCL | intel or pocl |
| LLSPV_RECORD | A folder that gets every Vulkan (test, job, outcome), to replay with `hosts.on_vulkan.Host().run` |
"""

from hosts.jobs import Linked

from llspv.vulkan import Local, Sampler
from llspv.vulkan import Texels as Image

from .devices import DEVICES, Device, oracle
from .drivers import DriverError, driver_variables
from .tools import CLANGS, FIXTURES, ROOT, compile_cl, disassemble, run_tool, tool, validate

__all__ = [
    "CLANGS", "DEVICES", "FIXTURES", "ROOT", "Device", "DriverError", "Image", "Linked", "Local", "Sampler",
    "compile_cl", "disassemble", "driver_variables", "oracle", "run_tool", "tool", "validate",
]  # fmt: skip
