// Rust: out[i] = sqrt(input[i]) * factor. A panic ends the work-item.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, core_float_math)]
use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x};

#[no_mangle]
pub unsafe extern "ptx-kernel" fn scale(out: *mut f32, input: *const f32, factor: f32) {
    let i = (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize;
    *out.add(i) = core::f32::math::sqrt(*input.add(i)) * factor;
}
