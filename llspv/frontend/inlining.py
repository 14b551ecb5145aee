"""Chooses the functions that LLVM inlines for a shader, where a pointer is no value that a call could pass.

A large one that is called repeatedly may be *shared* instead: `shader/memory/calls.py` then passes it offsets.
"""

from __future__ import annotations

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter

NAME = rb'@(?:[-\w.$]+|"[^"]*")'

# In lines of IR, with what is inlined into it. Sharing a shorter function saves less than its calls cost.
_WORTH_SHARING = 40

_ADDRESSES_AS_DATA = rb"inttoptr|ptrto|(?:load|store)(?: \w+)* ptr\b"
# With any of these, a module shares nothing.
_NEEDS_WHOLE_KERNELS = [
    # An address that is data, even in a vector or a struct, may be that of any object in the kernel.
    _ADDRESSES_AS_DATA + rb"| x ptr\b|xchg [^,\n]{1,200}, ptr\b|@llvm\.(?:ptrmask|load\.relative)",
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


class _Definition:
    def __init__(self, position: int, head: re.Match[bytes], body: bytes) -> None:
        self.position = position
        self.result = head.string[head.start() : head.start(2)]
        self.parameters = head[3][: head[3].rindex(b")")]
        self.body = body
        self.callees: list[bytes] = re.findall(b"(" + NAME + rb")\(", body)


def functions_to_inline(text: bytes, may_share: bool) -> set[int]:
    """The positions, among the functions, of those that are called and may get or give a pointer or a handle.

    That is through the signature, through an integer, or through memory.
    """
    mentions = Counter(re.findall(b"(" + NAME + rb")[(\n]", text))
    found: dict[bytes, _Definition] = {}
    # Calls from what nothing reaches, such as clang 22's second copy of each kernel, do not count.
    calls: Counter[bytes] = Counter()
    for position, head in enumerate(re.finditer(rb'\nde(fine|clare) (?:[^@"]+|"[^"]*")*+(' + NAME + rb")(\(.*)", text)):
        is_called = mentions[head[2]] > 1
        if head[1] == b"fine" and (is_called or b" spir_kernel " in head[0]):
            each = _Definition(position, head, text[head.end() : text.index(b"\n}\n", head.end())])
            calls.update(each.callees)
            if is_called and (_has_pointers(each.result + each.parameters) or re.search(_ADDRESSES_AS_DATA, each.body)):
                found[head[2]] = each
    repeated = {name for name in found if calls[name] > 1}
    shared = _shared(text, found, repeated) if may_share and repeated else set()
    return {each.position for name, each in found.items() if name not in shared}


def _has_pointers(signature: bytes) -> bool:
    # A named struct may hold one. It starts with % as an argument's name does, but a space follows it.
    return re.search(rb'\bptr\b|target\(|%(?:[-\w.$]+|"[^"]*")[ \]]', signature) is not None


def _shared(text: bytes, definitions: dict[bytes, _Definition], repeated: set[bytes]) -> set[bytes]:
    # Before LLVM 17 an image or sampler looks like any pointer.
    has_hidden_handles = b'target("spirv.' not in text and re.search(rb"\docl_|sampler|image\w+_t", text)
    if has_hidden_handles or any(re.search(pattern, text) for pattern in _NEEDS_WHOLE_KERNELS):
        return set()
    passes_images = not any(re.search(pattern, text) for pattern in _NEEDS_OWN_IMAGES)
    passable = _SHARED_POINTER + b"|" + _READ_ONLY_IMAGE if passes_images else _SHARED_POINTER
    calls = {name: [callee for callee in each.callees if callee in definitions] for name, each in definitions.items()}
    try:
        callees_first = list(TopologicalSorter(calls).static_order())
    except CycleError:
        return set()
    shared: set[bytes] = set()
    bound: set[bytes] = set()
    lines: dict[bytes, int] = {}
    for name in callees_first:
        each = definitions[name]
        if re.search(_NEEDS_ITS_KERNEL, each.body) or not bound.isdisjoint(calls[name]):
            bound.add(name)
        inlined = sum(lines[callee] for callee in calls[name] if callee not in shared)
        lines[name] = min(each.body.count(b"\n") + inlined, _WORTH_SHARING)
        if name in repeated and name not in bound and lines[name] == _WORTH_SHARING and _can_pass(each, passable):
            shared.add(name)
    return shared


def _can_pass(definition: _Definition, passable: bytes) -> bool:
    rest = definition.result + re.sub(passable, b"", definition.parameters)
    return not _has_pointers(rest) and not re.search(rb"spir_kernel|byval|byref|sret", rest)
