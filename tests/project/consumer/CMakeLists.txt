# A user's project. ROUTE says how it gets heddle, and COMPONENTS which optional libraries it links.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # or CMake adds flags of its own, which would hide any from heddle

if(ROUTE STREQUAL "find_package")
  find_package(heddle 0.1 REQUIRED COMPONENTS ${COMPONENTS})
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_URL} GIT_TAG main
                       SOURCE_DIR ${PROJECT_SOURCE_DIR}/heddle BINARY_DIR ${PROJECT_BINARY_DIR}/heddle)
  FetchContent_MakeAvailable(heddle)
else()
  add_subdirectory(heddle)
endif()

add_executable(consumer main.cpp)
list(TRANSFORM COMPONENTS PREPEND heddle::)
target_link_libraries(consumer PRIVATE heddle::heddle ${COMPONENTS})
