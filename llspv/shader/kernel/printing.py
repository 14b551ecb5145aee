"""printf, as records in a buffer that the host turns into text. `llspv/printf.py` describes and reads them."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, helper_function
from ...ir.constants import i32
from ...ir.offsets import constant_bytes
from ...ir.scopes import DEVICE, RELAXED
from ...ir.types import CONSTANT, F32, I8, I32, STORAGE_BUFFER, array, pointer
from ...ir.values import Instruction, Module, Value, Variable
from ...layout import MODULE_SET, Layout, PrintfArgument, PrintfCall, next_module_binding
from ...printf import conversions
from ..memory.addresses import split_words
from ..spec_ids import SpecIds

# The least that OpenCL's full profile allows.
_BUFFER_BYTES: Final = 1 << 20


def _constant_text(builder: Builder, address: Value) -> str | None:
    text = constant_bytes(builder.layout, address)
    return None if text is None else text.decode(errors="replace")


def _byte(builder: Builder, string: Value, index: Value) -> Value:
    return builder.resize(builder.load(I8, builder.byte_pointer(string, index)), I32)


def _length(builder: Builder, string: Value) -> Value:
    def goes_on(state: list[Value]) -> Value:
        return builder.compare("ne", _byte(builder, string, state[0]), 0)

    return builder.loop([i32(0)], goes_on, lambda state: [builder.add(state[0], 1)])[0]


def _words_for(builder: Builder, length: Value) -> Value:
    return builder.lshr(builder.add(length, 3), 2)


class _Record:
    """The words of one call, and the strings to copy after them."""

    def __init__(self, builder: Builder, number: int) -> None:
        self.builder = builder
        self.described: list[PrintfArgument] = []
        self.words: list[Value] = [i32(number)]
        self.strings: list[tuple[Value, Value]] = []

    def add_string(self, address: Value) -> None:
        text = _constant_text(self.builder, address)
        if text is None:
            self.words.append(_length(self.builder, address))
            self.strings.append((address, self.words[-1]))
        self.described.append({"kind": "string"} if text is None else {"kind": "string", "text": text})

    def add_number(self, value: Value) -> None:
        builder = self.builder
        # C promotes a float to a double, which the device need not have.
        if isinstance(value, Instruction) and value.op == "fpext":
            value = value.operands[0]
        if value.type.is_pointer:
            value = builder.emit("ptrtoint", builder.layout.size_type, value)
        is_float, size = value.type.scalar.is_float, 8 if value.type.bits > 32 else 4
        self.described.append({"kind": "float" if is_float else "int", "size": size, "lanes": value.type.count})
        for lane in builder.split(value):
            if size == 4:
                self.words.append(builder.bitcast(builder.resize(lane, F32 if is_float else I32), I32))
            else:
                self.words += split_words(builder, lane)


class Printing:
    def __init__(self, module: Module, layout: Layout, spec_ids: SpecIds) -> None:
        binding = next_module_binding(layout)
        self.calls: list[PrintfCall] = []
        layout["printf"] = {"set": MODULE_SET, "binding": binding, "calls": self.calls}
        buffers = layout.setdefault("module_buffers", [])
        buffers.append({"set": MODULE_SET, "binding": binding, "size": _BUFFER_BYTES, "data": ""})
        self.buffer = Variable(pointer(STORAGE_BUFFER), "llspv.printf_buffer", array(I32, _BUFFER_BYTES // 4))
        self.buffer.decorations = (("DescriptorSet", MODULE_SET), ("Binding", binding))
        module.add_variable(self.buffer)
        self.size = spec_ids.constant("printf_buffer_size", _BUFFER_BYTES)

    def expand(self, builder: Builder, instruction: Instruction) -> Value:
        record = self._gather(builder, *instruction.operands)
        count: Value = i32(len(record.words))
        for _, length in record.strings:
            count = builder.add(count, _words_for(builder, length))
        start = builder.call(helper_function(builder.module, "printf.reserve", I32, [I32], self._reserve), count)
        fits = builder.compare("ne", start, 0)
        builder.when(fits, lambda: self._write(builder, record, start))
        return builder.resize(builder.select(fits, i32(0), -1), instruction.type, signed=True)

    def _gather(self, builder: Builder, format: Value, *arguments: Value) -> _Record:
        record, text = _Record(builder, len(self.calls) + 1), _constant_text(builder, format)
        self.calls.append({"format": text, "args": record.described})
        letters = [] if text is None else conversions(text)
        if text is None:
            record.add_string(format)
        for index, argument in enumerate(arguments):
            # OpenCL allows %s only for literals, which are in the constant address space.
            is_string = argument.type.space == CONSTANT if text is None else letters[index : index + 1] == ["s"]
            if is_string and argument.type.is_pointer:
                record.add_string(argument)
            else:
                record.add_number(argument)
        return record

    def _put(self, builder: Builder, index: Value, word: Value) -> None:
        builder.store(word, builder.element_pointer(I32, self.buffer, index))

    def _reserve(self, builder: Builder, arguments: list[Value]) -> Value:
        """The index of the first of so many words, or 0 if the buffer is full."""
        count, room = arguments[0], builder.sub(builder.lshr(self.size, 2), 1)
        cursor = (self.buffer, i32(DEVICE), i32(RELAXED))
        used = builder.emit("OpAtomicIAdd", I32, *cursor, count, source=I32)
        start = builder.add(used, 1)

        def full() -> Value:
            # Hold the cursor, lest it wrap, and end the records where this one would have begun.
            builder.emit("OpAtomicUMin", I32, *cursor, room, source=I32)
            builder.when(builder.compare("ult", used, room), lambda: self._put(builder, start, i32(0)))
            return i32(0)

        return builder.choose(builder.compare("ule", builder.add(used, count), room), lambda: start, full)

    def _write(self, builder: Builder, record: _Record, start: Value) -> None:
        for index, word in enumerate(record.words):
            self._put(builder, builder.add(start, index), word)
        position = builder.add(start, len(record.words))
        for string, length in record.strings:
            position = self._copy(builder, string, length, position)

    def _copy(self, builder: Builder, string: Value, length: Value, position: Value) -> Value:
        def step(state: list[Value]) -> list[Value]:
            word: Value = i32(0)
            for place in range(4):
                index = builder.add(state[0], place)
                byte = _byte(builder, string, builder.select(builder.compare("ult", index, length), index, length))
                word = builder.or_(word, builder.shl(byte, 8 * place))
            self._put(builder, state[1], word)
            return [builder.add(state[0], 4), builder.add(state[1], 1)]

        return builder.loop([i32(0), position], lambda state: builder.compare("ult", state[0], length), step)[1]
