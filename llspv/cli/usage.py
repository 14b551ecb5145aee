"""The command's flags and its help."""

import os

from ..source.arguments import SWITCH, VALUE
from ..source.recipes import SOURCE_FLAGS

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

HELP = """\
usage: llspv IN [-o OUT] [options]
       llspv IN... --out-dir DIR [-j N] [options]
       llspv IN... --link -o OUT [options]

Translates LLVM IR to SPIR-V. IN is text or bitcode, - for standard input, or
source (.cl, .clcpp, .hlsl, .cu, .hip, .c, .cpp), which goes through clang.

Output:
  -o OUT                 default: IN with .spv; - is standard output
  --out-dir DIR          write DIR/STEM.spv for each input
  --link                 join the inputs into one module
  -j N                   processes; default: as many cores as the batch can use
  --format bin|asm|c     binary, assembly (also -S) or a C header
  --c-name NAME          the header's array; default: STEM_spv
  --c-prefix TEXT        goes before the name of each header's array
  --reflect              also write the layout file OUT.json
  -g, -gline-tables-only keep all debug information, or only source lines
  --strip                drop it, and names too

Target:
  --target-env ENV       opencl (default), opencl1.2 to opencl3.0,
                         vulkan1.1 to vulkan1.4, opengl4.6
  --spirv-max-version V  the highest SPIR-V version to use, 1.0 to 1.6
  --spirv-ext +A,-B      extensions that may be used; also +all and -all
  --entry NAME           keep only this entry point; repeatable
  --exports all|none     OpenCL: none drops whatever no kernel reaches
  --pointers MODEL       Vulkan buffers: bindings (default) or addresses
  --lacks A,B            Vulkan features that the device does not have
  --has A,B              features that it has, which are not used unasked
  --native A,B           built-ins to take from the device as they are; or all
  --assume-restrict      no two pointer arguments of a kernel overlap
  --workarounds -A,+B    drivers' faults to work round; also -all and +all
  --no-structurize       OpenCL: leave out selection and loop merges

Source:
  -x LANGUAGE            cl, clcpp, hlsl, cuda, hip, c, c++ or ir
  --stage STAGE          HLSL: vertex, pixel or compute
  --clang PATH           default: the newest on PATH that llspv can read
  --with OPTION          one of the options below, for the next input alone
  -D -U -I -include -imacros -isystem -iquote -idirafter -O -W -w -pedantic
  -cl-* -f* -g* -std= -m32 -Xclang   passed on to clang, with all the other
                         options of clBuildProgram
  -nogpuinc, -nocudainc  CUDA, HIP: the file declares dim3 and the rest itself

Build systems:
  -MD -MMD -MF FILE -MT TARGET -MQ TARGET -MP   write a depfile, as gcc does
  @FILE                  read more arguments from FILE
  --write-if-changed     leave an output alone if it would stay the same
  --incremental FILE     skip inputs that are up to date, as recorded in FILE
  --server               use a warm background process (or LLSPV_SERVER=1)
  --stop-server          end that process
  --cmake-dir            print the folder of the CMake package
  --install-shim DIR     put a stand-in for llvm-spirv in DIR

Debugging:
  --dump-after STAGE     print the IR after read, builtins, expand, legalize,
                         pointers or structurize
  --dump-cfg DIR         draw each function before and after structurising
  --verify               check llspv's own IR after each stage
  -h, --help, --version

Exit status: 0 done, 1 bad or unsupported input, 2 bad usage, 70 a bug in llspv.
"""

FLAGS = {
    **dict.fromkeys(["-o", "--out-dir", "-j", "--format", "--c-name", "--c-prefix"], VALUE),
    **dict.fromkeys(["-x", "--clang", "--stage", "--with"], VALUE),
    **dict.fromkeys(["--target-env", "--spirv-max-version", "--spirv-ext", "--entry", "--pointers"], VALUE),
    **dict.fromkeys(["--exports", "--lacks", "--has", "--native", "--workarounds"], VALUE),
    **dict.fromkeys(["-MF", "-MT", "-MQ", "--incremental", "--install-shim", "--dump-after", "--dump-cfg"], VALUE),
    **dict.fromkeys(["-S", "--link", "--reflect", "--strip", "--no-structurize", "--assume-restrict"], SWITCH),
    **dict.fromkeys(["--verify", "-MD", "-MMD", "-MP", "--write-if-changed"], SWITCH),
    **dict.fromkeys(["--server", "--stop-server", "--cmake-dir", "-h", "--help", "--version"], SWITCH),
    **SOURCE_FLAGS,
}
