# Refuses a compiler that miscompiles coroutines. The faults show in the code that uses heddle, not only in heddle's
# own, so the installed package runs this check too.

function(heddle_refuse_compiler reason)
  message(FATAL_ERROR
    "heddle: ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${reason}. "
    "Use Clang 19 or later, or GCC 13, 14, or 16.2 or later. On Debian or Ubuntu: apt-get install clang-19, then "
    "configure an empty build directory with -DCMAKE_CXX_COMPILER=clang++-19")
endfunction()

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19))
  heddle_refuse_compiler("is too old to compile coroutines correctly")
endif()

# The probe decides, not the version, so that a release with the fix is accepted as it comes.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT HEDDLE_COMPILER_DESTROYS_BINDINGS)
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15 AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16.2)
      heddle_refuse_compiler("may skip destructors in a cancelled coroutine, and without \
CMAKE_CROSSCOMPILING_EMULATOR the probe for that cannot run")
    endif()
  else()
    try_run(HEDDLE_BINDING_PROBE_STATUS HEDDLE_BINDING_PROBE_BUILT
            ${CMAKE_CURRENT_BINARY_DIR}/heddle-probe ${CMAKE_CURRENT_LIST_DIR}/structured_binding_probe.cpp
            CXX_STANDARD 20 COMPILE_DEFINITIONS -O2 COMPILE_OUTPUT_VARIABLE heddle_probe_output)
    if(NOT HEDDLE_BINDING_PROBE_BUILT)
      heddle_refuse_compiler("cannot build a small coroutine:\n${heddle_probe_output}")
    elseif(NOT HEDDLE_BINDING_PROBE_STATUS EQUAL 0)
      heddle_refuse_compiler("skips the destructor of `auto [a, b] = co_await ...` when a coroutine is destroyed, \
so a cancelled task would leak what it holds")
    endif()
    set(HEDDLE_COMPILER_DESTROYS_BINDINGS TRUE CACHE INTERNAL "The structured binding probe passed")
  endif()
endif()
