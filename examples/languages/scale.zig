// Zig: out[i] = sqrt(in[i]) * factor. A failed safety check ends the work-item.
pub const panic = @import("std").debug.no_panic;

export fn scale(out: [*]addrspace(.global) f32, in: [*]addrspace(.global) const f32, factor: f32) callconv(.kernel) void {
    const i = @workGroupId(0) * @workGroupSize(0) + @workItemId(0);
    out[i] = @sqrt(in[i]) * factor;
}
