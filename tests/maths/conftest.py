import pytest
from support import Device


@pytest.fixture(scope="session")
def lavapipe():
    """The maths library does not depend on the pointer model, so one Vulkan device will do."""
    return Device("vulkan")
