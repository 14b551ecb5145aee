"""Two things that IR may ask of local memory, and that no driver gives: an initial value, and a size set at launch."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir import scopes
from ..ir.builder import Builder
from ..ir.calls import CallGraph
from ..ir.constants import Null, Undef, constant, i32, zero
from ..ir.types import CONSTANT, I32, LOCAL, VOID, pointer, vector
from ..ir.values import Argument, Block, Function, Module, Value, Variable


def prepare_local_memory(module: Module) -> None:
    variables = [variable for variable in module.variables.values() if variable.type.space == LOCAL]
    unsized = [each for each in variables if each.initializer is None and not module.layout.size(each.content)]
    filled = [each for each in variables if each.initializer is not None and not isinstance(each.initializer, Undef)]
    if filled and not module.entry_points():
        message = f"drivers ignore the initial value of the local variable '{filled[0].name}'"
        module.warnings.append(Unsupported(message, "translate this with its kernels, by --link", filled[0]))
        filled = []
    if not unsized and not filled:
        return
    graph, users = CallGraph(module), _users(module, [*unsized, *filled])
    if unsized:
        _pass_as_argument(module, graph, unsized, [user for variable in unsized for user in users[variable]])
    fills: dict[Function, list[tuple[Variable, Variable | None]]] = {}
    for variable in filled:
        source = _take_initializer(module, variable)
        for function in _from_kernels(module, graph, users[variable], variable):
            if function.execution_model:
                fills.setdefault(function, []).append((variable, source))
    for kernel, pairs in fills.items():
        _fill_at_start(kernel, pairs)


def _users(module: Module, variables: list[Variable]) -> dict[Value, list[Function]]:
    users: dict[Value, list[Function]] = {variable: [] for variable in variables}
    for function in module.definitions():
        for block in function.blocks:
            for instruction in block.instructions:
                for operand in instruction.operands:
                    if operand in users:
                        users[operand].append(function)
    return users


def _from_kernels(module: Module, graph: CallGraph, users: list[Function], variable: Variable) -> list[Function]:
    """The functions that reach these users. Only this module's kernels can set the variable up, so none is exported."""
    reaching = graph.reaching(users)
    if reaching and not module.entry_points():
        message = f"the local variable '{variable.name}' is set up by a kernel, and this module has none"
        raise Unsupported(message, "translate it together with its kernels, with --link", variable)
    for function in reaching:
        if not function.execution_model:
            function.linkage = "internal"
    return reaching


def _pass_as_argument(module: Module, graph: CallGraph, variables: list[Variable], users: list[Function]) -> None:
    """As in CUDA and HIP, all such arrays start at one address. It is each kernel's last argument."""
    reaching = _from_kernels(module, graph, users, variables[0])
    addresses: dict[Function, Value] = {}
    graph.pass_down(addresses, reaching, pointer(LOCAL), f"%{variables[0].name}")
    for function, address in addresses.items():
        if function.execution_model not in ("", "Kernel"):
            raise Unsupported(f"'{variables[0].name}' has no size", "give the array a length", None, function)
        assert isinstance(address, Argument)
        address.align = max([variable.align or module.layout.align(variable.content) for variable in variables])
        for variable in variables:
            variable.replacement = address
        function.apply_replacements()
    for variable in variables:
        del module.variables[variable.name]


def _take_initializer(module: Module, variable: Variable) -> Variable | None:
    """Move it to a constant; None if it is all zeros."""
    value, variable.initializer, variable.is_constant = variable.initializer, Undef(variable.content), False
    if isinstance(value, Null):
        return None
    source = Variable(pointer(CONSTANT), f"{variable.name}.initial", variable.content, value)
    source.is_constant = True
    return module.add_variable(source)


def _fill_at_start(kernel: Function, pairs: list[tuple[Variable, Variable | None]]) -> None:
    """The work-items share out each variable's elements, and then wait for one another."""
    first, rest = Block(), kernel.blocks
    kernel.blocks = [first]
    b = Builder(kernel, first)
    first.instructions = [each for each in rest[0].instructions if each.op == "alloca"]
    rest[0].instructions = [each for each in rest[0].instructions if each.op != "alloca"]
    index, stride = _place_in_group(b, kernel)
    for variable, source in pairs:
        _fill(b, variable, source, index, stride)
    semantics = i32(scopes.SEQUENTIAL | scopes.LOCAL_MEMORY)
    b.spirv("OpControlBarrier", VOID, i32(scopes.WORKGROUP), i32(scopes.WORKGROUP), semantics)
    b.jump(rest[0])
    kernel.blocks += rest


def _place_in_group(b: Builder, kernel: Function) -> tuple[Value, Value]:
    """The work-item's number in its group, and how many the group has."""
    type = vector(b.layout.size_type if kernel.execution_model == "Kernel" else I32, 3)
    ids = b.split(b.emit("builtin", type, detail="LocalInvocationId"))
    sizes: list[Value] = [constant(type.element, size) for size in kernel.required_size()]
    sizes = sizes or b.split(b.emit("builtin", type, detail="WorkgroupSize"))
    index = b.add(ids[0], b.mul(sizes[0], b.add(ids[1], b.mul(sizes[1], ids[2]))))
    return b.resize(index, I32), b.resize(b.mul(b.mul(sizes[0], sizes[1]), sizes[2]), I32)


def _fill(b: Builder, variable: Variable, source: Variable | None, first: Value, stride: Value) -> None:
    element, count = variable.content, 1
    while element.kind == "array":
        element, count = element.element, count * element.count

    def step(state: list[Value]) -> list[Value]:
        value = zero(element) if source is None else b.load(element, b.element_pointer(element, source, state[0]))
        b.store(value, b.element_pointer(element, variable, state[0]))
        return [b.add(state[0], stride)]

    b.loop([first], lambda state: b.compare("ult", state[0], count), step)
