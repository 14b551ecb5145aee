"""The places in an image type's `numbers`, which are OpTypeImage's operands after the sampled type."""

from typing import Final

DIM: Final = 0
ARRAYED: Final = 2
MULTISAMPLED: Final = 3
SAMPLED: Final = 4
FORMAT: Final = 5

# A value of DIM.
DIM_BUFFER: Final = 5
