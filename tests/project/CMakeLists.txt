# Tests of the project as a whole: its layers, headers, documentation, error messages and packages.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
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
set_tests_properties(layers docs PROPERTIES LABELS once)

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
    set_target_properties(headers_cxx${standard} PROPERTIES CXX_STANDARD ${standard} OPTIMIZE_DEPENDENCIES ON)
    heddle_set_warnings(headers_cxx${standard})
    add_build_test(headers_cxx${standard} headers_cxx${standard})
  endforeach()
endif()

# Each whole program in the documentation compiles and exits 0.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} doc_pages.py)
execute_process(COMMAND ${python} ${here}/doc_pages.py ${CMAKE_CURRENT_BINARY_DIR}
                OUTPUT_VARIABLE doc_programs OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
foreach(program IN LISTS doc_programs)
  heddle_add_program(${program} ${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp)
  add_test(NAME ${program} COMMAND ${program})
  set_tests_properties(${program} PROPERTIES LABELS once FIXTURES_REQUIRED doc_programs TIMEOUT 120)
endforeach()
if(doc_programs)
  add_build_test(doc_programs_compile ${doc_programs})
  set_tests_properties(doc_programs_compile PROPERTIES FIXTURES_SETUP doc_programs)
endif()

# The common mistakes name their fix.
heddle_add_compile_failure(task_not_awaited mistakes.cpp "co_await" -DTASK_NOT_AWAITED)
heddle_add_compile_failure(task_given_to_launch mistakes.cpp "heddle: launch takes a callable, not a task"
                           -DTASK_GIVEN_TO_LAUNCH)
heddle_add_compile_failure(launch_with_wrong_arguments mistakes.cpp "heddle: " -DLAUNCH_WITH_WRONG_ARGUMENTS)
heddle_add_compile_failure(scope_body_without_scope mistakes.cpp "heddle: " -DSCOPE_BODY_WITHOUT_SCOPE)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  heddle_add_compile_failure(old_compiler mistakes.cpp "heddle.*GCC 13" -U__GNUC__ -D__GNUC__=12)
else()
  heddle_add_compile_failure(old_compiler mistakes.cpp "heddle.*Clang 19" -U__clang_major__ -D__clang_major__=18)
endif()
foreach(compiler "GNU;12.2.0" "Clang;18.1.3")
  list(POP_FRONT compiler id version)
  add_test(NAME configure_refuses_old_${id}
           COMMAND ${CMAKE_COMMAND} -DCMAKE_CXX_COMPILER_ID=${id} -DCMAKE_CXX_COMPILER_VERSION=${version}
                   -P ${PROJECT_SOURCE_DIR}/cmake/heddle-check-compiler.cmake)
  set_tests_properties(configure_refuses_old_${id} PROPERTIES LABELS once PASS_REGULAR_EXPRESSION "too old.*clang-19")
endforeach()

# A project outside the checkout can use heddle by every route. The target is here only so that it is linted.
heddle_add_program(packaging_consumer EXCLUDE_FROM_ALL consumer/main.cpp)
if(HEDDLE_INSTALL)
  set(settings CXX=${CMAKE_CXX_COMPILER} HEDDLE_CMAKE=${CMAKE_COMMAND} HEDDLE_BUILD_DIR=${PROJECT_BINARY_DIR})
  string(REPLACE ";" ":" prefixes "${CMAKE_PREFIX_PATH}")
  add_test(NAME package_installed COMMAND ${python} ${here}/packaging_test.py Installed)
  add_test(NAME package_subproject COMMAND ${python} ${here}/packaging_test.py Subproject)
  set_tests_properties(package_installed package_subproject PROPERTIES
                       ENVIRONMENT "${settings};CMAKE_PREFIX_PATH=${prefixes}" TIMEOUT 900)
  set_tests_properties(package_installed PROPERTIES LABELS per_compiler RESOURCE_LOCK build_tree)
  set_tests_properties(package_subproject PROPERTIES LABELS once PROCESSORS 2)
endif()
