"""Chooses the functions that LLVM inlines for a shader, where a pointer is no value that a call could pass.

A large one that is called repeatedly may be *shared* instead: `shader/memory/calls.py` then passes it offsets.
"""

from __future__ import annotations

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter

NAME = rb'@(?:[-\w.$]+|"[^"]*")'

# In lines of IR, with what is inlined into it. A shorter function has little to save by being shared.
_WORTH_SHARING = 40
MAX_INLINED_LINES = 10_000_000

_ADDRESS_DATA = rb"inttoptr|ptrto|(?:load|store)(?: \w+)* ptr\b"
# With any of these, a module shares nothing.
_NEEDS_WHOLE_KERNELS = [
    # An address that is data, even in a vector or a struct, may be that of any object in the kernel.
    _ADDRESS_DATA + rb"| x ptr\b|xchg [^,\n]{1,200}, ptr\b|@llvm\.(?:ptrmask|load\.relative)",
    rb"\{ ptr\b|, ptr(?: addrspace\(\d+\))?(?:, | \})",
    # These hide what a call does.
    rb"__spirv_| alias |hlsl\.shader",
]
# With any of these, no image is passed: a parameter takes one of the kernel's descriptors, with float texels.
_NEEDS_OWN_IMAGES = [
    rb"read_imageu?i",
    rb'(?:phi|alloca|ret|freeze|select i1 [^,]{1,200},) target\("spirv\.Image',
    rb'"spirv\.Image"[^)]*\) (?:poison|undef|zeroinitializer)',
]
# These need to know the kernel: its buffers' aliasing, its tags, its strings, its end and its hidden arguments.
_NEEDS_ITS_KERNEL = rb"icmp[\w ]* ptr\b|addrspacecast|printf|trap\(|get_image_channel"
_SHARED_POINTER = rb"ptr addrspace\([123]\)"
_READ_ONLY_IMAGE = rb'target\("spirv\.Image"[^)]*, 0\)'


class TooMuchInlining(Exception):
    """The argument is the printed name of the first function that would be too long."""


class _Definition:
    def __init__(self, position: int, head: re.Match[bytes]) -> None:
        text = head.string
        self.position = position
        self.result = text[head.start() : head.start(2)]
        self.parameters = head[3][: head[3].rindex(b")")]
        self.body = text[head.end() : text.index(b"\n}\n", head.end())]
        self.callees: list[bytes] = re.findall(b"(" + NAME + rb")\(", self.body)


def functions_to_inline(text: bytes, may_share: bool) -> set[int]:
    """The positions, among the functions, of those that are called and may get or give a pointer or a handle.

    That is through the signature, through an integer, or through memory.
    """
    mentions = Counter(re.findall(b"(" + NAME + rb")[(\n]", text))
    heads = re.finditer(rb'\nde(fine|clare) (?:[^@"]+|"[^"]*")*+(' + NAME + rb")(\(.*)", text)
    # Calls from what nothing reaches, such as clang 22's second copy of each kernel, do not count.
    used = {
        head[2]: _Definition(position, head)
        for position, head in enumerate(heads)
        if head[1] == b"fine" and (mentions[head[2]] > 1 or b" spir_kernel " in head[0])
    }
    passing = {
        name: each
        for name, each in used.items()
        if mentions[name] > 1 and (_has_pointers(each.result + each.parameters) or re.search(_ADDRESS_DATA, each.body))
    }
    calls = Counter(callee for each in used.values() for callee in each.callees)
    repeated = {name for name in passing if calls[name] > 1}
    # Only a function that is called repeatedly can be worth sharing, or make the module grow.
    shared = _shared(passing, repeated, _passable(text) if may_share else None) if repeated else set()
    return {each.position for name, each in passing.items() if name not in shared}


def _has_pointers(signature: bytes) -> bool:
    # A named struct may hold one. It starts with % as an argument's name does, but a space follows it.
    return re.search(rb'\bptr\b|target\(|%(?:[-\w.$]+|"[^"]*")[ \]]', signature) is not None


def _passable(text: bytes) -> bytes | None:
    """A pattern for the pointers and handles that this module's functions can take."""
    # Before LLVM 17 an image or sampler looks like any pointer.
    has_hidden_handles = b'target("spirv.' not in text and re.search(rb"\docl_|sampler|image\w+_t", text)
    if has_hidden_handles or any(re.search(pattern, text) for pattern in _NEEDS_WHOLE_KERNELS):
        return None
    passes_images = not any(re.search(pattern, text) for pattern in _NEEDS_OWN_IMAGES)
    return _SHARED_POINTER + b"|" + _READ_ONLY_IMAGE if passes_images else _SHARED_POINTER


def _shared(definitions: dict[bytes, _Definition], repeated: set[bytes], passable: bytes | None) -> set[bytes]:
    calls = {name: [callee for callee in each.callees if callee in definitions] for name, each in definitions.items()}
    try:
        callees_first = list(TopologicalSorter(calls).static_order())
    except CycleError:
        # The reader refuses recursion, and names the call.
        return set()
    shared: set[bytes] = set()
    bound: set[bytes] = set()
    lines: dict[bytes, int] = {}
    for name in callees_first:
        each = definitions[name]
        if re.search(_NEEDS_ITS_KERNEL, each.body) or not bound.isdisjoint(calls[name]):
            bound.add(name)
        lines[name] = each.body.count(b"\n") + sum(lines[callee] for callee in calls[name] if callee not in shared)
        if lines[name] > MAX_INLINED_LINES:
            raise TooMuchInlining(name)
        if passable and name in repeated and name not in bound and lines[name] >= _WORTH_SHARING:
            rest = each.result + re.sub(passable, b"", each.parameters)
            if not _has_pointers(rest) and not re.search(rb"spir_kernel|byval|byref|sret", rest):
                shared.add(name)
    return shared
