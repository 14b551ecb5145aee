; expand target_env=vulkan1.3
; The inner loop is flattened and unrolled. Its weights do not depend on the row, so they then leave the outer loop,
; although the vectoriser has paired each with a value that does.
target triple = "spir64"

define spir_kernel void @rows(ptr addrspace(1) %out, float %centre, i32 %count) {
entry:
  br label %row
row:
  %y = phi i32 [ 0, %entry ], [ %next_y, %row_done ]
  %total = phi float [ 0.0, %entry ], [ %next_sum, %row_done ]
  %height = uitofp i32 %y to float
  br label %column
column:
  %x = phi i32 [ 0, %row ], [ %next_x, %join ]
  %sum = phi float [ %total, %row ], [ %next_sum, %join ]
  %place = uitofp i32 %x to float
  %near = fcmp olt float %place, %centre
  br i1 %near, label %weigh, label %join
weigh:
  %distance = fsub float %centre, %place
  br label %join
join:
  %weight = phi float [ %distance, %weigh ], [ 0.0, %column ]
  %first = insertelement <2 x float> poison, float %weight, i64 0
  %pair = insertelement <2 x float> %first, float %height, i64 1
  %squares = fmul <2 x float> %pair, %pair
  %across = extractelement <2 x float> %squares, i64 0
  %down = extractelement <2 x float> %squares, i64 1
  %product = fmul float %across, %down
  %next_sum = fadd float %sum, %product
  %next_x = add i32 %x, 1
  %more_columns = icmp ult i32 %next_x, 2
  br i1 %more_columns, label %column, label %row_done
row_done:
  %next_y = add i32 %y, 1
  %more_rows = icmp ult i32 %next_y, %count
  br i1 %more_rows, label %row, label %done
done:
  store float %next_sum, ptr addrspace(1) %out
  ret void
}
