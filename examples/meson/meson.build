project('example', 'c')

# One command for all kernels. It runs in every build, and --incremental skips those that are up to date.
kernels = custom_target(
  'kernels',
  input: files('../common/scale.cl', '../common/offset.cl'),
  output: ['scale.spv.h', 'offset.spv.h'],
  build_always_stale: true,
  command: [
    find_program('llspv'), '@INPUT@', '-DOFFSET=10', '--format', 'c', '--out-dir', '@OUTDIR@',
    '--incremental', '@OUTDIR@/kernels.record', '--write-if-changed',
  ],
)

executable('host', '../common/host.c', kernels, dependencies: meson.get_compiler('c').find_library('OpenCL'))
