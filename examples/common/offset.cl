kernel void offset(global int *values) { values[get_global_id(0)] += OFFSET; }
