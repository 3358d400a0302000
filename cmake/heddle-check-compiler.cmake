# Older compilers miscompile coroutines. The faults show in the code that uses heddle, not only in heddle's own, so the
# installed package runs this check too.
if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16.2) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR
    "heddle: ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} is too old. Use GCC 16.2 or Clang 22, or later: "
    "name it in CXX, and configure an empty build directory")
endif()
