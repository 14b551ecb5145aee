// Each group's sum. `weights` may be null.
kernel void sum_groups(global int *sums, global const int *values, global const int *weights, int bias,
                       local int *scratch) {
    size_t i = get_global_id(0);
    scratch[get_local_id(0)] = values[i] * (weights ? weights[i] : 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        int sum = bias;
        for (size_t item = 0; item < get_local_size(0); item++)
            sum += scratch[item];
        sums[get_group_id(0)] = sum;
    }
}

// Each texel of `out` is the mean of four of `in`.
kernel void halve(write_only image2d_t out, read_only image2d_t in, sampler_t sampler) {
    int2 at = {get_global_id(0), get_global_id(1)};
    write_imagef(out, at, read_imagef(in, sampler, convert_float2(2 * at + 1)));
}
