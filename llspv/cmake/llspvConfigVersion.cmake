# The version is the Python package's. A request is met by that version or a later one with the same major number.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../__init__.py" _llspv_line REGEX "^__version__ = ")
string(REGEX MATCH "([0-9]+)\\.[0-9]+\\.[0-9]+" PACKAGE_VERSION "${_llspv_line}")

if(NOT PACKAGE_FIND_VERSION OR
   (PACKAGE_FIND_VERSION_MAJOR EQUAL CMAKE_MATCH_1 AND PACKAGE_FIND_VERSION VERSION_LESS_EQUAL PACKAGE_VERSION))
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
