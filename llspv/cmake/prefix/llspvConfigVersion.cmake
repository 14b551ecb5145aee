# This folder is installed as <prefix>/share/cmake/llspv, where find_package looks. The package itself is among
# Python's files, and the command knows where.
find_program(_llspv_command llspv PATHS "${CMAKE_CURRENT_LIST_DIR}/../../.." PATH_SUFFIXES bin Scripts NO_DEFAULT_PATH
             NO_CMAKE_FIND_ROOT_PATH)
execute_process(COMMAND "${_llspv_command}" --cmake-dir OUTPUT_VARIABLE _llspv_folder OUTPUT_STRIP_TRAILING_WHITESPACE
                ENCODING UTF-8)
set(_llspv_executable "${_llspv_command}")
unset(_llspv_command CACHE)
include("${_llspv_folder}/llspvConfigVersion.cmake")
