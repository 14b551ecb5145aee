"""Puts the builder's refusals in the user's terms."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..spirv import BuildError
from ..target import ENVIRONMENTS, Target


def explain(error: BuildError, target: Target, at: object = None, function: object = None) -> Unsupported:
    ways = [f"--spirv-ext=+{extension}" for extension in error.extensions[:1]]
    version = error.version
    if version is not None and version <= ENVIRONMENTS[target.name].max_version:
        ways.append(f"--spirv-max-version {version[0]}.{version[1]}")
    elif version is not None:
        later = [env for env in ENVIRONMENTS.values() if env.shader == target.shader and env.max_version >= version]
        ways.append(f"--target-env {later[0].name}")
    remedy = f"pass {' or '.join(ways)}" if ways else f"change the source: {target.name} cannot express this"
    return Unsupported(error.message, remedy, at, function)
