"""What each entry point's stage requires and forbids, and its part of the layout file."""

from __future__ import annotations

import re
from typing import Final

from ...diagnostics import Unsupported
from ...ir.cfg import instructions_of
from ...ir.constants import known_bits
from ...ir.scopes import SUBGROUP
from ...ir.types import VOID
from ...ir.values import Function
from ...layout import Layout, ShaderLayout
from ...target import VULKAN, Target
from ..memory.calls import reached_from
from ..memory.objects import Object
from .descriptors import ResourceRoot
from .interface import InterfaceRoot
from .roots import Root

# The operations that read the neighbouring pixels' values.
DERIVATIVES: Final = frozenset(
    [f"Op{name}{grain}" for name in ("DPdx", "DPdy", "Fwidth") for grain in ("", "Fine", "Coarse")]
    + [f"OpImage{form}Sample{kind}ImplicitLod" for form in ("", "Sparse") for kind in ("", "Dref", "Proj", "ProjDref")]
    + ["OpImageQueryLod"]
)
_ONLY_IN: Final = {
    **dict.fromkeys((*sorted(DERIVATIVES), "OpKill", "OpTerminateInvocation"), "Fragment"),
    **dict.fromkeys(("OpDemoteToHelperInvocation", "OpIsHelperInvocationEXT"), "Fragment"),
    **dict.fromkeys(("OpBeginInvocationInterlockEXT", "OpEndInvocationInterlockEXT"), "Fragment"),
    **dict.fromkeys([f"glsl.InterpolateAt{place}" for place in ("Centroid", "Sample", "Offset")], "Fragment"),
    **dict.fromkeys(("OpEmitVertex", "OpEndPrimitive", "OpEmitStreamVertex", "OpEndStreamPrimitive"), "Geometry"),
}
_STAGE_NAMES: Final = {
    "Vertex": "vertex",
    "TessellationControl": "tessellation_control",
    "TessellationEvaluation": "tessellation_evaluation",
    "Geometry": "geometry",
    "Fragment": "fragment",
    "GLCompute": "compute",
}
# One mode of each row must be given.
_REQUIRED_MODES: Final[dict[str, list[tuple[str, ...]]]] = {
    "GLCompute": [("LocalSize",)],
    "Geometry": [
        ("InputPoints", "InputLines", "InputLinesAdjacency", "Triangles", "InputTrianglesAdjacency"),
        ("OutputPoints", "OutputLineStrip", "OutputTriangleStrip"),
        ("OutputVertices",),
    ],
}
_AFTER_VERTEX: Final = ("TessellationControl", "TessellationEvaluation", "Geometry")
_LAST_VERTEX: Final = ("Vertex", "TessellationEvaluation", "Geometry")
# The stages that may read each of these built-ins, and those that may write it.
_BUILTIN_STAGES: Final[dict[str, tuple[tuple[str, ...], tuple[str, ...]]]] = {
    name: stages
    for names, stages in (
        ("Position PointSize", (_AFTER_VERTEX, ("Vertex", *_AFTER_VERTEX))),
        ("ClipDistance CullDistance", ((*_AFTER_VERTEX, "Fragment"), ("Vertex", *_AFTER_VERTEX))),
        ("VertexIndex InstanceIndex VertexId InstanceId BaseVertex BaseInstance DrawIndex", (("Vertex",), ())),
        ("InvocationId", (("TessellationControl", "Geometry"), ())),
        ("PrimitiveId", ((*_AFTER_VERTEX, "Fragment"), ("Geometry",))),
        ("TessLevelOuter TessLevelInner", (("TessellationEvaluation",), ("TessellationControl",))),
        ("TessCoord", (("TessellationEvaluation",), ())),
        ("Layer ViewportIndex", (("Fragment",), _LAST_VERTEX)),
        ("FragCoord PointCoord FrontFacing HelperInvocation SampleId SamplePosition", (("Fragment",), ())),
        ("SampleMask", (("Fragment",), ("Fragment",))),
        ("FragDepth FragStencilRefEXT", ((), ("Fragment",))),
        ("GlobalInvocationId LocalInvocationId LocalInvocationIndex", (("GLCompute",), ())),
        ("WorkgroupId NumWorkgroups SubgroupId NumSubgroups", (("GLCompute",), ())),
    )
    for name in names.split()
}
# What a built-in output needs in these stages, beyond what the grammar says.
_OUTPUT_CAPABILITIES: Final = {
    ("Geometry", "PointSize"): "GeometryPointSize",
    ("TessellationControl", "PointSize"): "TessellationPointSize",
    ("TessellationEvaluation", "PointSize"): "TessellationPointSize",
    ("Vertex", "Layer"): "ShaderViewportIndexLayerEXT",
    ("Vertex", "ViewportIndex"): "ShaderViewportIndexLayerEXT",
    ("TessellationEvaluation", "Layer"): "ShaderViewportIndexLayerEXT",
    ("TessellationEvaluation", "ViewportIndex"): "ShaderViewportIndexLayerEXT",
}


def _number_targets(outputs: list[InterfaceRoot]) -> None:
    """clang 22 numbers the outputs from 0 as it meets them, but SV_TargetN is attachment N."""
    matches = {each: re.fullmatch(r"SV_Target(\d)(\.\d+)?", each.name, re.IGNORECASE) for each in outputs}
    wanted = {each: int(match[1]) for each, match in matches.items() if match and not each.has("Index")}
    if [each.location for each in wanted] == list(range(len(wanted))):
        for each, location in wanted.items():
            each.move_to(location)


class Stage:
    def __init__(self, entry: Function, target: Target) -> None:
        self.entry = entry
        self.target = target
        self.model = entry.execution_model
        self.functions = reached_from(entry)
        self.workgroup_size = entry.required_size()
        self._check_entry()
        self._check_operations()
        if entry.attributes.get("enable-maximal-reconvergence") == "true":
            target.require("SPV_KHR_maximal_reconvergence", "the request for maximal reconvergence")
            entry.execution_modes.append(("MaximallyReconvergesKHR",))

    def uses(self, ops: frozenset[str]) -> bool:
        return any(not function.ops.isdisjoint(ops) for function in self.functions)

    def finish(self, roots: list[Root], used: set[Object], layout: Layout) -> ShaderLayout:
        owners = {root.owner for root in roots if root in used}
        ordered = [root for root in roots if root in owners]
        variables = [root for root in ordered if isinstance(root, InterfaceRoot)]
        inputs, outputs = (
            [each for each in variables if each.is_input],
            [each for each in variables if not each.is_input],
        )
        _number_targets(outputs)
        self._check_locations(inputs, "inputs")
        self._check_locations(outputs, "outputs")
        self._check_builtins(variables)
        self._complete(inputs, outputs)
        resources = [root for root in ordered if isinstance(root, ResourceRoot) and root.has_descriptor]
        if self.target.api == VULKAN and self.model != "GLCompute" and any(each.is_writable for each in resources):
            feature = "fragmentStoresAndAtomics" if self.model == "Fragment" else "vertexPipelineStoresAndAtomics"
            layout["features"] = sorted({feature, *layout.get("features", [])})
        described: ShaderLayout = {
            "name": self.entry.name,
            "stage": _STAGE_NAMES[self.model],
            "inputs": [variable.describe() for variable in inputs],
            "outputs": [variable.describe() for variable in outputs],
            "resources": [resource.describe() for resource in resources],
        }
        if self.workgroup_size:
            described["workgroup_size"] = list(self.workgroup_size)
        return described

    def _has_mode(self, *names: str) -> bool:
        return any(mode[0] in names for mode in self.entry.execution_modes)

    def _check_entry(self) -> None:
        entry = self.entry
        if entry.arguments or entry.result is not VOID:
            raise Unsupported(
                "a shader takes no arguments and returns nothing", "use input and output globals", None, entry
            )
        for modes in _REQUIRED_MODES.get(self.model, []):
            if not self._has_mode(*modes):
                problem = f"a {_STAGE_NAMES[self.model]} shader needs the execution mode {' or '.join(modes)}"
                raise Unsupported(problem, "give it hlsl.numthreads or !spirv.ExecutionMode", None, entry)

    def _check_operations(self) -> None:
        quads = self._has_mode("DerivativeGroupQuadsKHR", "DerivativeGroupLinearKHR")
        for function in self.functions:
            for barrier in instructions_of(function, "OpControlBarrier"):
                if (
                    self.model not in ("GLCompute", "TessellationControl")
                    and known_bits(barrier.operands[0]) != SUBGROUP
                ):
                    problem = f"a {_STAGE_NAMES[self.model]} shader has no work-group to synchronise"
                    raise Unsupported(problem, "remove the barrier", barrier, function)
            for op, model in _ONLY_IN.items():
                if model != self.model and not (quads and op in DERIVATIVES):
                    for instruction in instructions_of(function, op):
                        problem = f"{op} is only for {_STAGE_NAMES[model]} shaders"
                        raise Unsupported(problem, f"remove it from '{self.entry.name}'", instruction, function)

    def _check_builtins(self, variables: list[InterfaceRoot]) -> None:
        for variable in variables:
            stages = _BUILTIN_STAGES.get(variable.builtin)
            if stages is not None and self.model not in stages[0 if variable.is_input else 1]:
                role = "input" if variable.is_input else "output"
                problem = f"{variable.builtin} is no {role} of a {_STAGE_NAMES[self.model]} shader"
                raise Unsupported(problem, f"remove '{variable.name}'", None, self.entry)

    def _check_locations(self, variables: list[InterfaceRoot], what: str) -> None:
        owners: dict[tuple[int, int, int, bool], InterfaceRoot] = {}
        for variable in variables:
            patch = variable.has("Patch")
            arrayed = self.model == "TessellationControl" or (
                variable.is_input and self.model in ("Geometry", "TessellationEvaluation")
            )
            for slot in variable.slots((arrayed and not patch) or variable.has("PerVertexKHR")):
                other = owners.setdefault((*slot, patch), variable)
                if other is not variable:
                    problem = f"the {what} '{other.name}' and '{variable.name}' are both on location {slot[0]}"
                    raise Unsupported(problem, "give each its own, with vk::location", None, self.entry)

    def _complete(self, inputs: list[InterfaceRoot], outputs: list[InterfaceRoot]) -> None:
        """Add what the environment requires and the front end omits."""
        for output in outputs:
            if (self.model, output.builtin) in _OUTPUT_CAPABILITIES:
                self.entry.module.capabilities.add(_OUTPUT_CAPABILITIES[self.model, output.builtin])
        for variable in inputs + outputs:
            # HLSL lets a struct's interpolation modifiers reach the ends of the pipeline; SPIR-V does not.
            if self.model == ("Vertex" if variable.is_input else "Fragment"):
                variable.set_interpolated(False)
        if self.model != "Fragment":
            return
        for variable in inputs:
            variable.set_interpolated(True)
        if self.target.upper_left_origin and self._has_mode("OriginLowerLeft", "PixelCenterInteger"):
            problem = "Vulkan has neither OriginLowerLeft nor PixelCenterInteger"
            raise Unsupported(problem, "remove the execution mode", None, self.entry)
        if not self._has_mode("OriginUpperLeft", "OriginLowerLeft"):
            self.entry.execution_modes.append(
                ("OriginUpperLeft" if self.target.upper_left_origin else "OriginLowerLeft",)
            )
        for builtin, mode in (("FragDepth", "DepthReplacing"), ("FragStencilRefEXT", "StencilRefReplacingEXT")):
            if any(output.builtin == builtin for output in outputs) and not self._has_mode(mode):
                self.entry.execution_modes.append((mode,))
