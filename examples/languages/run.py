"""Runs a `scale` example that was translated for Vulkan with --reflect: python run.py scale.spv"""

import json
import sys
from pathlib import Path

import numpy as np

from llspv.vulkan import Device

program = Device().load(Path(sys.argv[1]).read_bytes(), json.loads(Path(f"{sys.argv[1]}.json").read_text()))
out, squares = np.zeros(8, np.float32), np.arange(8, dtype=np.float32) ** 2
program.scale(out, squares, 10.0, global_size=8, local_size=4)
print(*out.round().astype(int))
