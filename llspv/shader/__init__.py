"""Makes a shader of a kernel or of HLSL: execution built-ins, images, printf, logical pointers and the ABI."""
