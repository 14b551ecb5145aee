"""Draws a cube with holes in it: `python render.py cube.png`. It needs llspv's `vulkan` extra and a driver."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from offscreen import draw

import llspv
from llspv.vulkan import Device, Sampler, Texels

HERE = Path(__file__).parent
SIZE = 256


def shader(name):
    result = llspv.translate_file(HERE / name, target_env="vulkan1.3")
    return result.binary, result.layout


def rotation(yaw, pitch):
    about_y = [[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]]
    about_x = [[1, 0, 0], [0, np.cos(pitch), -np.sin(pitch)], [0, np.sin(pitch), np.cos(pitch)]]
    return np.array(about_x) @ about_y


def cube(turn):
    """Positions, normals and texture coordinates. The far faces come first, so that no depth buffer is needed."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]])
    normals = sorted([*np.eye(3), *-np.eye(3)], key=lambda normal: -(turn @ normal)[2])
    positions = [normal + (2 * corners - 1) @ [np.roll(normal, 1), np.roll(normal, 2)] for normal in normals]
    parts = np.concatenate(positions), np.repeat(normals, 6, axis=0), np.tile(corners, (6, 1))
    return [part.astype(np.float32) for part in parts]


def tiles():
    """A chequerboard whose alpha falls below one half inside a circle."""
    y, x = np.mgrid[:64, :64]
    colour = np.where(((x // 8 + y // 8) % 2 == 1)[..., None], [240, 150, 40], [40, 110, 200])
    alpha = np.clip(128 + 16 * (np.hypot(x - 31.5, y - 31.5) - 21), 0, 255)
    return Texels(np.dstack([colour, alpha]).astype(np.uint8), normalized=True)


def png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.tobytes() for row in (pixels * 255).round().astype(np.uint8))
    header = chunk(b"IHDR", struct.pack(">2I5B", SIZE, SIZE, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 9)) + chunk(b"IEND", b"")


turn = rotation(0.6, 0.45)
resources = {
    # A cbuffer gives each float3 of an array 16 bytes.
    "View": np.pad(turn, [(0, 0), (0, 1)]).astype(np.float32),
    "tiles": tiles(),
    "nearest": Sampler(normalized=True),
}
pixels, _ = draw(Device(), [shader("cube.ll"), shader("cutout.ll")], cube(turn), resources, SIZE)
Path(sys.argv[1]).write_bytes(png(pixels))
