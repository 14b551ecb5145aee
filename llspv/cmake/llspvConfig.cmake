# The llspv package: the imported executable llspv::llspv, and
#
#   llspv_add_kernels(<name> SOURCES <file>... [EMBED] [REFLECT] [TARGET_ENV <env>] [OUTPUT_DIRECTORY <dir>]
#                     [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <macro>...] [OPTIONS <option>...] [JOBS <n>]
#                     [PREFIX <text>])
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

# This folder is <prefix>/lib/pythonX.Y/site-packages/llspv/cmake, or on Windows <prefix>/Lib/site-packages/llspv/cmake,
# so its own command comes before any on PATH.
find_program(LLSPV_EXECUTABLE llspv DOC "The llspv command"
             HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts")
if(NOT LLSPV_EXECUTABLE)
  set(llspv_FOUND FALSE)
  set(llspv_NOT_FOUND_MESSAGE "The llspv command is not on PATH: set LLSPV_EXECUTABLE")
elseif(NOT TARGET llspv::llspv)
  add_executable(llspv::llspv IMPORTED GLOBAL)
  set_target_properties(llspv::llspv PROPERTIES IMPORTED_LOCATION "${LLSPV_EXECUTABLE}")
endif()

# Appends `flag` joined to `value` to the response file text in `arguments`. That text never passes through a shell.
function(_llspv_append flag value)
  # On Windows a backslash escapes another only before a quote, so each pair gets two quotes, which mean nothing.
  string(REPLACE [[\]] [[\\]] value "${value}")
  string(REPLACE [["]] [[\"]] value "${value}")
  string(REPLACE [[\\]] [[\\""]] value "${value}")
  if(value MATCHES "\\$<")
    # A generator expression may give no value, or several.
    set(line "$<$<NOT:$<STREQUAL:${value},>>:\"${flag}$<JOIN:${value},\" \"${flag}>\">")
  else()
    set(line "\"${flag}${value}\"")
  endif()
  set(arguments "${arguments}${line}\n" PARENT_SCOPE)
endfunction()

# Runs at the end of the folder's CMakeLists.txt, since a source's properties may be set after it is listed.
function(_llspv_write_arguments name)
  get_property(arguments TARGET ${name}_translate PROPERTY LLSPV_ARGUMENTS)
  get_property(sources TARGET ${name}_translate PROPERTY LLSPV_SOURCES)
  set(properties COMPILE_DEFINITIONS INCLUDE_DIRECTORIES COMPILE_OPTIONS)
  set(flags --with=-D --with=-I --with=)
  foreach(source IN LISTS sources)
    foreach(property flag IN ZIP_LISTS properties flags)
      get_property(values SOURCE "${source}" PROPERTY ${property})
      foreach(value IN LISTS values)
        _llspv_append("${flag}" "${value}")
      endforeach()
    endforeach()
    _llspv_append("" "${source}")
  endforeach()
  file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.llspv/arguments" CONTENT "${arguments}")
endfunction()

function(llspv_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "EMBED;REFLECT" "TARGET_ENV;OUTPUT_DIRECTORY;JOBS;PREFIX" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "llspv_add_kernels(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(arg_PREFIX AND NOT arg_EMBED)
    message(FATAL_ERROR "llspv_add_kernels(${name}): PREFIX needs EMBED")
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

  set(arguments "--write-if-changed\n")
  _llspv_append(--out-dir= "${directory}")
  _llspv_append(--incremental= "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.llspv/record")
  set(suffix .spv)
  if(arg_EMBED)
    set(suffix .spv.h)
    _llspv_append(--format= c)
  endif()
  if(arg_PREFIX)
    _llspv_append(--c-prefix= "${arg_PREFIX}")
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
    list(APPEND sources "${source}")
    list(APPEND outputs "${output}")
    if(arg_REFLECT)
      list(APPEND outputs "${output}.json")
    endif()
  endforeach()

  # Every build runs the command, which skips what is up to date. A build tool goes by the times of the files that it
  # was told of, and would miss a new clang, a new header earlier on the path, or a file saved during the run.
  add_custom_target(${name}_translate ALL
    COMMAND llspv::llspv "@CMakeFiles/${name}.llspv/arguments"
    DEPENDS ${sources}
    BYPRODUCTS ${outputs}
    COMMENT "Bringing the kernels of ${name} up to date"
    VERBATIM)
  set_property(TARGET ${name}_translate PROPERTY LLSPV_ARGUMENTS "${arguments}")
  set_property(TARGET ${name}_translate PROPERTY LLSPV_SOURCES "${sources}")
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _llspv_write_arguments [[${name}]])")

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_translate)
  if(arg_EMBED)
    target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${directory}>")
  endif()
  set(${name}_DIRECTORY "${directory}" PARENT_SCOPE)
  set(${name}_OUTPUTS "${outputs}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
