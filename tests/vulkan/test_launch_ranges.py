"""How a range becomes dispatches, without a device."""

import pytest

from llspv.vulkan import LaunchError
from llspv.vulkan.ranges import GroupLimits, as_tuple, split

LIMITS = GroupLimits((128, 128, 64), 128, (65535,) * 3)


def dispatches(global_size, local_size=None, offset=None, required=None):
    return split(as_tuple(global_size), as_tuple(local_size), as_tuple(offset), required, LIMITS)


@pytest.mark.parametrize(
    ("global_size", "chosen"),
    [
        (1000, (125, 1, 1)),
        (1009, (1, 1, 1)),
        ((1920, 1080), (32, 4, 1)),
        ((1, 1, 512), (1, 1, 64)),
        ((256, 1), (128, 1, 1)),
    ],
)
def test_the_chosen_work_group_divides_the_range(global_size, chosen):
    (only,) = dispatches(global_size)
    assert tuple(only.constants[f"workgroup_size_{axis}"] for axis in "xyz") == chosen


def test_the_last_group_is_a_dispatch_of_its_own():
    whole, last = dispatches(1000, 64, 5)
    assert (whole.groups, last.groups) == ((15, 1, 1), (1, 1, 1))
    assert {name[:-2]: value for name, value in last.constants.items() if name.endswith("_x")} == {
        "workgroup_size": 40, "global_offset": 965, "first_item": 960, "first_group": 15,
        "enqueued_size": 64, "global_size": 1000, "num_groups": 16,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (((1, 1, 1, 1),), "one to three dimensions"),
        (((4, 4), 2), "local_size and offset have as many"),
        ((-1,), "cannot be negative"),
        ((4, 0), "nor local_size zero"),
        ((4.0,), "an integer or a tuple of integers"),
        ((2, 1, 2**32 - 1), "must fit in 32 bits"),
        (((1, 1, 128), (1, 1, 128)), r"maxComputeWorkGroupSize, \(128, 128, 64\)"),
        (((16, 16), (16, 16)), "maxComputeWorkGroupInvocations, 128"),
        ((8, 2, None, [4, 1, 1]), r"requires work-groups of \(4, 1, 1\), not \(2,\)"),
        ((9, None, None, [4, 1, 1]), "global_size must be a multiple"),
    ],
)
def test_a_range_that_cannot_run_is_refused(launch, message):
    with pytest.raises(LaunchError, match=message):
        dispatches(*launch)
