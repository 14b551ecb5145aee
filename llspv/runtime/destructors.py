"""C++'s global destructors. `__cxa_atexit` notes which are due, and one more kernel runs them, last first."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, rewrite_module
from ..ir.constants import Constant, Null, constant, i32, zero
from ..ir.ops import POINTER_STEPS
from ..ir.scopes import DEVICE, RELAXED
from ..ir.types import GLOBAL, I32, VOID, array, pointer
from ..ir.values import Block, Function, Instruction, Module, Symbol, Value, Variable
from .routine import uncast

_REGISTRARS: Final = ("__cxa_atexit", "atexit")
_CONSTRUCTORS: Final = "_GLOBAL__sub_I_"
_DESTRUCTORS: Final = "_GLOBAL__sub_D_"
_REMEDY: Final = "define the object at namespace scope without 'static', or compile with -fno-c++-static-destructors"


class _Registration:
    """`target` is the object to destroy, if the destructor takes one."""

    def __init__(self, call: Instruction, caller: Function) -> None:
        destructor = uncast(call.operands[0])
        if not isinstance(destructor, Function) or len(destructor.arguments) >= len(call.operands):
            raise Unsupported("the function to run at exit is not known here", "pass it by its name", call, caller)
        if destructor.blocks and destructor.blocks[0].instructions[0].op == "unreachable":
            message = f"the optimiser has deleted the body of '{destructor.name}'"
            raise Unsupported(message, "compile without -fno-use-cxa-atexit", call, caller)
        self.call = call
        self.caller = caller
        self.destructor = destructor
        self.target = call.operands[1] if destructor.arguments else None


def _is_used(function: Function, value: Value) -> bool:
    return not function.blocks or any(
        value in each.operands for block in function.blocks for each in block.instructions
    )


def _destroys(destructor: Function, variable: Variable) -> bool:
    """Whether the destructor's mangled name ends with the variable's class, or with an instance of its template."""
    name = re.sub(r"<.*|\.\d+$", "", variable.class_name).replace("::", ".").rpartition(".")[2]
    return bool(name) and re.search(rf"{len(name)}{re.escape(name)}(I.*E)?D\dEv$", destructor.name) is not None


def _recover_objects(module: Module, registrations: list[_Registration]) -> None:
    """For OpenCL, clang registers a destructor with a null pointer in place of its object.

    It does so just after the constructor, so the object is the variable of that class that was touched last. This is
    trusted only if it gives each of the class's variables exactly one registration.
    """
    lost = {
        each.call: each
        for each in registrations
        if isinstance(each.target, Null) and _is_used(each.destructor, each.destructor.arguments[0])
    }
    objects = {
        destructor: [variable for variable in module.variables.values() if _destroys(destructor, variable)]
        for destructor in {each.destructor for each in lost.values()}
    }
    for caller in {each.caller for each in lost.values()}:
        touched: dict[Value, int] = {}
        for time, instruction in enumerate([each for block in caller.blocks for each in block.instructions]):
            if instruction.op not in POINTER_STEPS and instruction.op != "load":
                for operand in instruction.operands[instruction.op == "store" :][:1]:
                    touched[_base(operand)] = time
            found = lost.get(instruction)
            if found is not None:
                found.target = max(objects[found.destructor], key=lambda each: touched.get(each, -1), default=None)
    claims = Counter([each.target for each in lost.values()])
    for each in lost.values():
        if each.target is None or any(claims[variable] != 1 for variable in objects[each.destructor]):
            message = f"clang does not say which object '{each.destructor.name}' is to destroy"
            raise Unsupported(message, _REMEDY, each.call, each.caller)


def _base(address: Value) -> Value:
    while isinstance(address, Instruction) and address.op in POINTER_STEPS:
        address = address.operands[0]
    return address


def _computed_again(b: Builder, value: Value) -> Value:
    if isinstance(value, Instruction) and value.op in POINTER_STEPS:
        return b.insert(value.like(value.type, [_computed_again(b, operand) for operand in value.operands]))
    if not isinstance(value, (Constant, Symbol)):
        raise Unsupported("the object to destroy at exit is not known here", "give it static storage")
    return value


def _destroy(b: Builder, registration: _Registration) -> Value:
    destructor, target = registration.destructor, registration.target
    if target is None:
        b.call(destructor)
    else:
        type = destructor.arguments[0].type
        is_null = isinstance(target, Null)
        b.call(destructor, Null(type) if is_null else b.cast("addrspacecast", uncast(_computed_again(b, target)), type))
    return DROP


def _add_kernel(module: Module, registrations: list[_Registration], count: Variable, due: Variable) -> None:
    """It is named after the constructors' kernel, so that the kernels of linked modules differ."""
    names = [each.name for each in module.entry_points()] or [registrations[0].caller.name]
    model = min(names, key=lambda name: not name.startswith((_CONSTRUCTORS, _DESTRUCTORS)))
    name = _DESTRUCTORS + model.removeprefix(_CONSTRUCTORS).removeprefix(_DESTRUCTORS)
    # Functions with the attribute `destructor` may have this kernel already. They run after the objects' destructors.
    last_of_all = module.functions.get(name)
    if last_of_all is not None:
        last_of_all.name, last_of_all.linkage, last_of_all.execution_model = f"llspv.body.{name}", "internal", ""
        module.functions[last_of_all.name] = last_of_all
    kernel = module.functions[name] = Function(module, name, VOID, [])
    kernel.execution_model, kernel.blocks = "Kernel", [Block()]
    b = Builder(kernel, kernel.blocks[0])
    cases: dict[int, Callable[[], Value]] = {at: partial(_destroy, b, each) for at, each in enumerate(registrations)}

    def step(state: list[Value]) -> list[Value]:
        last = b.sub(state[0], 1)
        b.switch(b.load(I32, b.element_pointer(I32, due, last)), cases, lambda: DROP)
        return [last]

    noted = b.emit("atomicrmw", I32, count, i32(0), detail="xchg", numbers=(DEVICE, RELAXED), align=4)
    b.loop([b.emit("llvm.umin", I32, noted, i32(len(cases)))], lambda state: b.compare("ne", state[0], 0), step)
    if last_of_all is not None:
        b.call(last_of_all)
    b.ret()


def register_destructors(module: Module) -> None:
    registrars = [module.functions[name] for name in _REGISTRARS if name in module.functions]
    registrations = [
        _Registration(each, function)
        for function in module.definitions()
        for block in function.blocks
        for each in block.instructions
        if each.callee is not None and each.callee in registrars and not each.callee.blocks
    ]
    if not registrations:
        return
    _recover_objects(module, registrations)
    numbers = {each.call: number for number, each in enumerate(registrations)}
    count, due = [
        module.add_variable(Variable(pointer(GLOBAL), f"llspv.destructors.{name}", type, zero(type)))
        for name, type in (("count", I32), ("due", array(I32, len(numbers))))
    ]

    def note(b: Builder, call: Instruction) -> Value | None:
        if call not in numbers:
            return None
        slot = b.emit("atomicrmw", I32, count, i32(1), detail="add", numbers=(DEVICE, RELAXED), align=4)
        fits = b.compare("ult", slot, len(numbers))
        b.when(fits, lambda: b.store(i32(numbers[call]), b.element_pointer(I32, due, slot)))
        return constant(call.type, 0)

    _add_kernel(module, registrations, count, due)
    rewrite_module(module, {"call": note})
