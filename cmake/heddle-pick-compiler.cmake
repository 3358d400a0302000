# Prefers a compiler that is known to work to the system's default, which may be too old. Runs before project().
# `dev` reads the list below to tell whether a compiler must be installed.
set(heddle_known_compilers clang++-19 clang++-20 clang++-21 g++-14 g++-13)

if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX} AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CMAKE_TOOLCHAIN_FILE})
  find_program(heddle_compiler NAMES ${heddle_known_compilers} NO_CACHE)
  if(heddle_compiler)
    set(CMAKE_CXX_COMPILER ${heddle_compiler} CACHE FILEPATH "C++ compiler")
  endif()
endif()
