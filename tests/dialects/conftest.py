"""Nothing in a dialect depends on Vulkan's pointer model, so only the tests that take `any_device` try both."""

import pytest
from support import Device


@pytest.fixture(params=["opencl", "vulkan"], scope="session")
def device(request):
    return Device(request.param)
