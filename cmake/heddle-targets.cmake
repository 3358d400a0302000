# How heddle's own libraries and programs are declared.

function(heddle_set_warnings target)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
  endif()
endfunction()

# Builds every library and no program. Its HEDDLE_LIBRARIES property lists them.
add_custom_target(heddle_libraries)

# heddle_add_library(NAME [SOURCE...]) makes the target heddle_NAME, which users link and find as heddle::NAME.
function(heddle_add_library name)
  set(target heddle_${name})
  if(name STREQUAL "heddle")
    set(target heddle)
  endif()
  add_library(${target} ${ARGN})
  add_library(heddle::${name} ALIAS ${target})
  add_dependencies(heddle_libraries ${target})
  set_property(TARGET heddle_libraries APPEND PROPERTY HEDDLE_LIBRARIES ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  heddle_set_warnings(${target})
  if(BUILD_SHARED_LIBS)
    # By default a shared library may not inline its own exported functions, and calls through a stub, even to find
    # a thread-local. -ftls-model=initial-exec would save that call too, but then dlopen fails: the frame pool's
    # free lists need more static thread-local storage than glibc keeps in reserve.
    target_compile_options(${target} PRIVATE -fno-semantic-interposition -fno-plt)
  endif()
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT HEDDLE_INSTALL)
    # A project that includes heddle compiles only the libraries that it links.
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# In a unity build, makes an object of each layer, so that a static link takes only those that it uses.
function(heddle_compile_by_layer target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    string(REGEX MATCH "^(lib/)?([a-z]+)" folder ${path})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_2})
  endforeach()
endfunction()

# heddle_add_program(NAME SOURCE...) makes bin/NAME, linked to heddle::heddle.
function(heddle_add_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(${name} PRIVATE heddle::heddle)
  heddle_set_warnings(${name})
endfunction()
