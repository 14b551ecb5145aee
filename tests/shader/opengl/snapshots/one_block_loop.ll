; structurize target_env=opengl4.6
; A loop of one block gets a continue target of its own.
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %word) {
entry:
  br label %again
again:
  %old = atomicrmw add ptr addrspace(1) %word, i32 1 monotonic
  %more = icmp ult i32 %old, 9
  br i1 %more, label %again, label %done
done:
  ret void
}
