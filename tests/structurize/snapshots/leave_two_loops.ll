; structurize
; An edge that leaves two loops sets the label, and a guard after the inner loop tests it.
target triple = "spir64"

define spir_func i32 @find(i32 %wanted) {
entry:
  br label %rows
rows:
  %row = phi i32 [ 1, %entry ], [ %next_row, %row_done ]
  br label %columns
columns:
  %column = phi i32 [ 1, %rows ], [ %next_column, %missed ]
  %product = mul i32 %row, %column
  %hit = icmp eq i32 %product, %wanted
  br i1 %hit, label %done, label %missed
missed:
  %next_column = add i32 %column, 1
  %more_columns = icmp ult i32 %next_column, 10
  br i1 %more_columns, label %columns, label %row_done
row_done:
  %next_row = add i32 %row, 1
  %more_rows = icmp ult i32 %next_row, 10
  br i1 %more_rows, label %rows, label %done
done:
  %found = phi i32 [ %row, %columns ], [ 0, %row_done ]
  %result = shl i32 %found, 1
  ret i32 %result
}
