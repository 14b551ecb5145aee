"""First arguments by which llspv calls itself."""

AS_SERVER = "--as-server"
AS_SHIM = "--as-llvm-spirv"
