cmake_minimum_required(VERSION 3.22)
project(heddle VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Structured coroutines for C++20, with pluggable dispatchers")

option(HEDDLE_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(HEDDLE_BUILD_SAMPLES "Build the samples" ${PROJECT_IS_TOP_LEVEL})

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(heddle-targets)

find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(Asio REQUIRED)

heddle_add_library(heddle)
target_link_libraries(heddle PUBLIC Asio::Asio Threads::Threads PRIVATE spdlog::spdlog)

add_subdirectory(lib/core)
add_subdirectory(lib/sync)
add_subdirectory(lib/bridge)
add_subdirectory(dispatchers)
add_subdirectory(lib/io)
add_subdirectory(lib/http)
add_subdirectory(lib/observe)

if(HEDDLE_BUILD_TESTS)
  enable_testing()
endif()
if(HEDDLE_BUILD_SAMPLES OR HEDDLE_BUILD_TESTS)
  add_subdirectory(samples)
endif()
if(HEDDLE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
