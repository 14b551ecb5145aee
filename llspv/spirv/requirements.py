"""Capabilities, extensions and the version, derived from what a module uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from . import grammar
from .errors import BuildError
from .grammar import Entry, Version

# No environment takes a module that has capabilities from both sides.
_EXCLUDED_BY: Final = {"Shader": "Kernel", "Kernel": "Shader", "Addresses": "Shader"}
# The grammar leaves out the versions that extensions themselves need.
_EXTENSION_VERSIONS: Final = {
    "SPV_EXT_mesh_shader": (1, 4),
    "SPV_KHR_ray_tracing": (1, 4),
    "SPV_KHR_workgroup_memory_explicit_layout": (1, 4),
}


def _implied_by(capability: str) -> list[str]:
    """The capability and all that declaring it declares."""
    found = [capability]
    for name in found:
        # This one implies Shader, and yet is allowed in kernels too.
        if name != "Int64ImageEXT":
            found.extend(grammar.enumerant("Capability", name).capabilities)
    return found


def _vendor_rank(extension: str) -> int:
    return 0 if extension.startswith("SPV_KHR") else 1 if extension.startswith("SPV_EXT") else 2


def _capability_rank(name: str) -> int:
    capability = grammar.enumerant("Capability", name)
    return -1 if capability.version else min(_vendor_rank(extension) for extension in capability.extensions)


def _core_version(entry: Entry) -> Version | None:
    """The version that `entry` needs in place of an extension, or None if no version has it."""
    if entry.extensions:
        return entry.version
    if entry.version is None:
        return (1, 0)
    # An extension that offers a capability early also offers what that capability enables.
    enablers = [grammar.enumerant("Capability", name) for name in entry.capabilities]
    early = any(enabler.extensions and enabler.version == entry.version for enabler in enablers)
    return (1, 0) if early else entry.version


class Requirements:
    """What cannot be had is refused when it is asked for. A choice among alternatives waits for `resolved`."""

    def __init__(self, version: Version, max_version: Version, allows_extension: Callable[[str], bool]) -> None:
        self.version = version
        self.max_version = max_version
        self.allows_extension = allows_extension
        self.capabilities: list[str] = []
        self.extensions: list[str] = []
        self.implied: set[str] = set()
        self._seen: set[Entry] = set()
        self._capability_choices: list[list[str]] = []
        # Allowed extensions of which one is needed, unless the module reaches the version.
        self._extension_choices: list[tuple[list[str], Version | None]] = []

    def use(self, entry: Entry) -> None:
        if not entry.needs_nothing and entry not in self._seen:
            if entry.capabilities:
                self.need_one_of(entry.capabilities, entry.name)
            self._make_available(entry, entry.name)
            self._seen.add(entry)

    def need(self, name: str, user: str) -> None:
        capability = grammar.enumerant("Capability", name)
        if capability.name in self.capabilities:
            return
        self._check_capability(capability.name, user)
        for implied in _implied_by(capability.name):
            self._make_available(grammar.enumerant("Capability", implied), user)
            self.implied.add(implied)
        self.capabilities.append(capability.name)

    def need_one_of(self, capabilities: tuple[str, ...], user: str) -> None:
        if len(capabilities) == 1:
            self.need(capabilities[0], user)
        elif self.implied.isdisjoint(capabilities):
            self._capability_choices.append(self._obtainable(sorted(capabilities, key=_capability_rank), user))

    def need_extension(self, extension: str, user: str) -> None:
        if not self.allows_extension(extension):
            raise BuildError(f"{user} needs {extension}", (extension,))
        self._extension_choices.append(([extension], None))

    def need_version(self, version: Version, user: str) -> None:
        if version > self.max_version:
            raise BuildError(f"{user} needs SPIR-V {version[0]}.{version[1]}", (), version)
        self.version = max(self.version, version)

    def resolved(self) -> Requirements:
        """A copy with every choice made."""
        final = Requirements(self.version, self.max_version, self.allows_extension)
        final.capabilities = list(self.capabilities)
        final.implied = set(self.implied)
        final._extension_choices = list(self._extension_choices)
        for capabilities in self._capability_choices:
            if final.implied.isdisjoint(capabilities):
                final.need(final._obtainable(capabilities, "the module")[0], "the module")
        # In OpenCL's environments, spirv-val accepts the other image capabilities only after this one.
        if "ImageBasic" in final.capabilities:
            final.capabilities.remove("ImageBasic")
            final.capabilities.insert(1, "ImageBasic")
        for extensions, core in sorted(final._extension_choices, key=lambda choice: len(choice[0])):
            if (core is None or core > final.version) and not any(name in final.extensions for name in extensions):
                final.extensions.append(extensions[0])
        return final

    def _obtainable(self, capabilities: list[str], user: str) -> list[str]:
        usable, errors = [], []
        for name in capabilities:
            try:
                self._check_capability(name, user)
                usable.append(name)
            except BuildError as error:
                errors.append(error)
        if not usable:
            raise next((failure for failure in errors if failure.extensions or failure.version), errors[0])
        return usable

    def _check_capability(self, capability: str, user: str) -> None:
        for name in _implied_by(capability):
            if _EXCLUDED_BY.get(name) in self.implied:
                raise BuildError(f"{user} needs the {capability} capability, which no {_EXCLUDED_BY[name]} module has")
            self._allowed_extensions(grammar.enumerant("Capability", name), user)

    def _allowed_extensions(self, entry: Entry, user: str) -> list[str]:
        """Those that offer `entry`, best first. Raises if neither they nor a higher version can."""
        offers = sorted(entry.extensions, key=_vendor_rank)
        allowed = [name for name in offers if self.allows_extension(name)]
        core = _core_version(entry)
        if not allowed and (core is None or core > self.max_version):
            ways = offers[:1] + ([f"SPIR-V {core[0]}.{core[1]}"] if core else [])
            raise BuildError(f"{user} needs {' or '.join(ways)}", tuple(offers), core)
        return allowed

    def _make_available(self, entry: Entry, user: str) -> None:
        last = entry.last_version
        if last:
            if last < self.version:
                raise BuildError(f"{user} was removed after SPIR-V {last[0]}.{last[1]}")
            self.max_version = min(self.max_version, last)
        core = _core_version(entry)
        if core is not None and core <= self.version:
            return
        allowed = self._allowed_extensions(entry, user)
        if allowed:
            self.need_version(_EXTENSION_VERSIONS.get(allowed[0], (1, 0)), user)
            self._extension_choices.append((allowed, core))
        elif core is not None:
            self.version = core
