cmake_minimum_required(VERSION 4.4)

project(heddle VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Structured coroutines for C++, with pluggable dispatchers")

option(HEDDLE_BUILD_TESTS "Build the tests, and the samples that they run" ${PROJECT_IS_TOP_LEVEL})
option(HEDDLE_BUILD_BENCHMARKS "Build the benchmarks along with the tests" ON)
option(HEDDLE_BUILD_SAMPLES "Build the samples" ${PROJECT_IS_TOP_LEVEL})
option(HEDDLE_UNITY "Compile each program, and each layer of the library, as one file, which is quicker" ON)
option(HEDDLE_INSTALL "Add heddle's install rules" ${PROJECT_IS_TOP_LEVEL})

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(heddle-check-compiler)

# heddle is written in C++23. Its public headers keep to C++20, which is all that it asks of its users' code.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Most of the time that a source takes to compile goes on the standard headers.
set(CMAKE_UNITY_BUILD ${HEDDLE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(PROJECT_IS_TOP_LEVEL)
  include(heddle-build-defaults)
endif()
include(heddle-dependencies)
include(heddle-targets)

heddle_add_library(heddle)
target_link_libraries(heddle PUBLIC Asio::Asio Threads::Threads PRIVATE spdlog::spdlog)
# Asio 1.22 does not know that Clang has standard coroutines, and would leave its own awaitables out.
target_compile_definitions(heddle PUBLIC ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)

add_subdirectory(lib/core)
add_subdirectory(lib/sync)
add_subdirectory(lib/flow)
add_subdirectory(lib/bridge)
add_subdirectory(dispatchers)
add_subdirectory(lib/io)
add_subdirectory(lib/http)
add_subdirectory(lib/observe)
heddle_compile_by_layer(heddle)

if(HEDDLE_INSTALL)
  include(heddle-install)
endif()
if(HEDDLE_BUILD_TESTS)
  enable_testing()
  include(heddle-tests)
endif()
if(HEDDLE_BUILD_SAMPLES OR HEDDLE_BUILD_TESTS)
  add_subdirectory(samples)
endif()
if(HEDDLE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
