# The file beside this one finds the command and the package. The function keeps its variables from the caller's.
function(_llspv_locate)
  include("${CMAKE_CURRENT_LIST_DIR}/llspvConfigVersion.cmake")
  set(LLSPV_EXECUTABLE "${_llspv_executable}" CACHE FILEPATH "The llspv command")
  set(_llspv_folder "${_llspv_folder}" PARENT_SCOPE)
endfunction()

_llspv_locate()
include("${_llspv_folder}/llspvConfig.cmake")
