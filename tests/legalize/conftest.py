import pytest
from support import Device


@pytest.fixture(params=["opencl", "vulkan"], scope="session")
def api(request):
    """One device for each API, where the pointer model makes no difference."""
    return Device(request.param)
