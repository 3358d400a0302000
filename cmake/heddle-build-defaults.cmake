# Defaults for building heddle on its own. None of them reaches a project that includes heddle.

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# With paths made relative to the checkout, a fresh clone in another place hits the same cache.
find_program(HEDDLE_CCACHE ccache)
mark_as_advanced(HEDDLE_CCACHE)
if(HEDDLE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${HEDDLE_CCACHE})
endif()
