; builtins
; An atomic operation that SPIR-V lacks is a compare-exchange loop.
target triple = "spir64"
define i32 @f(ptr addrspace(1) %p, i32 %x) {
  %old = atomicrmw nand ptr addrspace(1) %p, i32 %x monotonic
  ret i32 %old
}
