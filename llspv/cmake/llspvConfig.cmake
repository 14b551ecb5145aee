# The llspv package: the imported executable llspv::llspv, and
#
#   llspv_add_kernels(<name> SOURCES <file>... [EMBED] [REFLECT] [TARGET_ENV <env>] [OUTPUT_DIRECTORY <dir>]
#                     [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <macro>...] [OPTIONS <option>...] [JOBS <n>])
#
# which makes <name> an interface library. Linking to it builds the kernels first and, with EMBED, finds their headers.
# <name>_DIRECTORY and <name>_OUTPUTS are set for the caller.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(llspv_FOUND FALSE)
  set(llspv_NOT_FOUND_MESSAGE "llspv needs CMake 3.20 or later")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

# This folder is <prefix>/lib/pythonX.Y/site-packages/llspv/cmake, so its own command comes before any on PATH.
find_program(LLSPV_EXECUTABLE llspv HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" DOC "The llspv command")
if(NOT LLSPV_EXECUTABLE)
  set(llspv_FOUND FALSE)
  set(llspv_NOT_FOUND_MESSAGE "The llspv command is not on PATH: set LLSPV_EXECUTABLE")
elseif(NOT TARGET llspv::llspv)
  add_executable(llspv::llspv IMPORTED GLOBAL)
  set_target_properties(llspv::llspv PROPERTIES IMPORTED_LOCATION "${LLSPV_EXECUTABLE}")
endif()

# Appends `flag` joined to `value` to the response file text in `arguments`. That text never passes through a shell.
function(_llspv_append flag value)
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" value "${value}")
  if(value MATCHES "\\$<")
    # A generator expression may give no value, or several.
    set(line "$<$<NOT:$<STREQUAL:${value},>>:\"${flag}$<JOIN:${value},\" \"${flag}>\">")
  else()
    set(line "\"${flag}${value}\"")
  endif()
  set(arguments "${arguments}${line}\n" PARENT_SCOPE)
endfunction()

function(llspv_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "EMBED;REFLECT" "TARGET_ENV;OUTPUT_DIRECTORY;JOBS" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "llspv_add_kernels(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_SOURCES)
    message(FATAL_ERROR "llspv_add_kernels(${name}): list the kernels after SOURCES")
  endif()

  # As in CMake's own commands, a quoted list is a list, and \; is a semicolon.
  foreach(keyword IN ITEMS SOURCES INCLUDE_DIRECTORIES DEFINITIONS OPTIONS)
    set(arg_${keyword} ${arg_${keyword}})
  endforeach()

  set(directory "${name}_spv")
  if(DEFINED arg_OUTPUT_DIRECTORY)
    set(directory "${arg_OUTPUT_DIRECTORY}")
  endif()
  cmake_path(ABSOLUTE_PATH directory BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  set(work "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.llspv")

  set(arguments "--write-if-changed\n")
  _llspv_append(--out-dir= "${directory}")
  _llspv_append(--incremental= "${work}/record")
  _llspv_append(-MF "${work}/depfile")
  _llspv_append(-MQ "${work}/stamp")
  set(suffix .spv)
  if(arg_EMBED)
    set(suffix .spv.h)
    _llspv_append(--format= c)
  endif()
  if(arg_REFLECT)
    _llspv_append(--reflect "")
  endif()
  if(arg_TARGET_ENV)
    _llspv_append(--target-env= "${arg_TARGET_ENV}")
  endif()
  if(arg_JOBS)
    _llspv_append(-j "${arg_JOBS}")
  endif()
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    if(NOT folder MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH folder)
    endif()
    _llspv_append(-I "${folder}")
  endforeach()
  foreach(definition IN LISTS arg_DEFINITIONS)
    _llspv_append(-D "${definition}")
  endforeach()
  foreach(option IN LISTS arg_OPTIONS)
    _llspv_append("" "${option}")
  endforeach()

  set(sources "")
  set(outputs "")
  foreach(source IN LISTS arg_SOURCES)
    # A relative name is a file of the source folder, unless a custom command makes it in the build folder.
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE OUTPUT_VARIABLE built)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    get_source_file_property(generated "${built}" GENERATED)
    if(generated)
      set(source "${built}")
    endif()
    cmake_path(GET source STEM LAST_ONLY stem)
    cmake_path(APPEND directory "${stem}${suffix}" OUTPUT_VARIABLE output)
    if(output IN_LIST outputs)
      message(FATAL_ERROR "llspv_add_kernels(${name}): two sources would be written to ${output}")
    endif()
    _llspv_append("" "${source}")
    list(APPEND sources "${source}")
    list(APPEND outputs "${output}")
    if(arg_REFLECT)
      list(APPEND outputs "${output}.json")
    endif()
  endforeach()
  file(GENERATE OUTPUT "${work}/arguments" CONTENT "${arguments}")

  # One command translates the whole list, and skips what is up to date. Its output is a stamp, so that the modules
  # keep their times. make does not notice a deleted byproduct, so there each module has an empty rule instead.
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    foreach(output IN LISTS outputs)
      add_custom_command(OUTPUT "${output}" COMMAND "" COMMENT "")
    endforeach()
    set(relation DEPENDS)
  else()
    set(relation BYPRODUCTS)
  endif()
  add_custom_command(
    OUTPUT "${work}/stamp"
    COMMAND llspv::llspv "@CMakeFiles/${name}.llspv/arguments"
    COMMAND "${CMAKE_COMMAND}" -E touch "CMakeFiles/${name}.llspv/stamp"
    DEPENDS ${sources} "${work}/arguments" "${LLSPV_EXECUTABLE}"
    ${relation} ${outputs}
    DEPFILE "${work}/depfile"
    COMMENT "Translating the kernels of ${name} to SPIR-V"
    VERBATIM)
  add_custom_target(${name}_translate ALL DEPENDS "${work}/stamp")

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_translate)
  if(arg_EMBED)
    target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${directory}>")
  endif()
  set(${name}_DIRECTORY "${directory}" PARENT_SCOPE)
  set(${name}_OUTPUTS "${outputs}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
