# Tests of the project as a whole: its layers, headers, documentation, error messages and packages.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(python ${Python3_EXECUTABLE} -B)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
get_target_property(libraries heddle_libraries HEDDLE_LIBRARIES)

# Makes a test that passes if the targets, which the ordinary build leaves out, compile without a warning.
function(add_build_test name)
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(${target} PRIVATE -O0 -Werror)
    target_link_libraries(${target} PRIVATE ${libraries} spdlog::spdlog doctest::doctest)
  endforeach()
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --parallel ${cores} --target ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS once RESOURCE_LOCK build_tree PROCESSORS ${cores} TIMEOUT 900)
endfunction()

add_test(NAME layers COMMAND ${python} ${here}/layers_test.py)
add_test(NAME docs COMMAND ${python} ${here}/docs_test.py)
add_test(NAME await_places COMMAND ${python} ${here}/await_places_test.py)
set_tests_properties(layers docs await_places PROPERTIES LABELS once)

if(TARGET heddle_server)
  add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/samples/demo.sh $<TARGET_FILE:heddle_server>)
endif()

# Each public header compiles alone. Some need the optional libraries.
if(HEDDLE_WITH_TLS AND HEDDLE_WITH_HTTP_CLIENT AND HEDDLE_WITH_INSPECTOR)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
  list(FILTER headers EXCLUDE REGEX /detail/)
  foreach(header IN LISTS headers)
    file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <${header}>\n#include <${header}>\n")
    list(APPEND header_sources ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
  endforeach()
  foreach(standard 20 23)
    add_library(headers_cxx${standard} OBJECT ${header_sources})
    set_target_properties(headers_cxx${standard} PROPERTIES CXX_STANDARD ${standard} OPTIMIZE_DEPENDENCIES ON
                                                            UNITY_BUILD OFF)
    heddle_set_warnings(headers_cxx${standard})
    add_build_test(headers_cxx${standard} headers_cxx${standard})
  endforeach()
  # The C++20 pass finds a missing include, so this one need not read the largest standard headers again each time.
  target_precompile_headers(headers_cxx23 PRIVATE <chrono> <functional> <memory> <optional> <ranges> <string> <thread>
                                                  <variant> <vector>)
endif()

# Each whole program in the documentation compiles and exits 0.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} doc_pages.py)
execute_process(COMMAND ${python} ${here}/doc_pages.py ${CMAKE_CURRENT_BINARY_DIR}
                OUTPUT_VARIABLE doc_programs OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
foreach(program IN LISTS doc_programs)
  heddle_add_program(${program} ${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp)
  target_link_libraries(${program} PRIVATE heddle::testing)
  add_test(NAME ${program} COMMAND ${program})
  set_tests_properties(${program} PROPERTIES LABELS once FIXTURES_REQUIRED doc_programs TIMEOUT 120)
endforeach()
if(doc_programs)
  add_build_test(doc_programs_compile ${doc_programs})
  set_tests_properties(doc_programs_compile PROPERTIES FIXTURES_SETUP doc_programs)
endif()

# The common mistakes name their fix.
function(add_mistake name advice)
  string(TOUPPER ${name} macro)
  heddle_add_compile_failure(${name} mistakes.cpp "${advice}" -D${macro})
endfunction()
add_mistake(task_not_awaited "does nothing until it is awaited: write co_await")
add_mistake(function_awaited "heddle: this cannot be awaited: call a coroutine first")
add_mistake(task_given_to_launch "heddle: launch takes a callable, not a task")
add_mistake(task_given_to_timeout "heddle: this takes a callable, not a task")
add_mistake(launch_with_wrong_arguments "heddle: launch cannot call this with these arguments")
add_mistake(body_with_parameters "heddle: this takes a callable with no parameters")
add_mistake(scope_body_without_scope "heddle: a scope's body is a callable that takes the scope")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  heddle_add_compile_failure(old_compiler mistakes.cpp "heddle needs GCC 16" -U__GNUC__ -D__GNUC__=15)
else()
  heddle_add_compile_failure(old_compiler mistakes.cpp "heddle needs Clang 22" -U__clang_major__ -D__clang_major__=21)
endif()
foreach(compiler "GNU;16.1.0" "Clang;21.1.8")
  list(POP_FRONT compiler id version)
  add_test(NAME configure_refuses_old_${id}
           COMMAND ${CMAKE_COMMAND} -DCMAKE_CXX_COMPILER_ID=${id} -DCMAKE_CXX_COMPILER_VERSION=${version}
                   -P ${PROJECT_SOURCE_DIR}/cmake/heddle-check-compiler.cmake)
  set_tests_properties(configure_refuses_old_${id} PROPERTIES LABELS once PASS_REGULAR_EXPRESSION "too old.*GCC 16")
endforeach()

# A project outside the checkout can use heddle by every route. The target is here only so that it is linted.
heddle_add_program(packaging_consumer EXCLUDE_FROM_ALL consumer/main.cpp)
if(HEDDLE_INSTALL)
  function(add_package_test name suite compiler)
    string(REPLACE ";" ":" prefixes "${CMAKE_PREFIX_PATH}")
    set(settings CXX=${compiler} HEDDLE_CMAKE=${CMAKE_COMMAND} HEDDLE_BUILD_DIR=${PROJECT_BINARY_DIR}
                 CMAKE_PREFIX_PATH=${prefixes})
    add_test(NAME ${name} COMMAND ${python} ${here}/packaging_test.py ${suite})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 900 ${ARGN})
  endfunction()
  add_package_test(package_subproject Subproject ${CMAKE_CXX_COMPILER} LABELS per_compiler PROCESSORS 2)
  # A sanitized library links only into a sanitized program.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    add_package_test(package_installed Installed ${CMAKE_CXX_COMPILER} RESOURCE_LOCK build_tree)
    add_package_test(package_installed_from_clang Installed clang++-22 RESOURCE_LOCK build_tree)
  endif()
endif()

heddle_add_test(tutorial tutorial_test.cpp ${PROJECT_SOURCE_DIR}/samples/tutorial/quotes.cpp)
target_include_directories(test_tutorial PRIVATE ${PROJECT_SOURCE_DIR}/samples/tutorial)
target_link_libraries(test_tutorial PRIVATE heddle::testing)

add_test(NAME reference COMMAND ${python} ${here}/reference.py --check)
set_tests_properties(reference PROPERTIES LABELS once)
