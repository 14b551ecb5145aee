"""Scopes and memory semantics, numbered as SPIR-V numbers them."""

from typing import Final

ALL_DEVICES: Final = 0
DEVICE: Final = 1
WORKGROUP: Final = 2
SUBGROUP: Final = 3
INVOCATION: Final = 4

# Semantics are one order, and the kinds of memory that it orders.
RELAXED: Final = 0
ACQUIRE: Final = 2
RELEASE: Final = 4
ACQUIRE_RELEASE: Final = 8
SEQUENTIAL: Final = 0x10

BUFFER_MEMORY: Final = 0x40
LOCAL_MEMORY: Final = 0x100
CROSS_WORKGROUP_MEMORY: Final = 0x200
IMAGE_MEMORY: Final = 0x800
