add_library(heddle_case_programs OBJECT program.cpp scopes.cpp)
target_link_libraries(heddle_case_programs PUBLIC heddle::heddle)
target_include_directories(heddle_case_programs PUBLIC .)
target_compile_definitions(heddle_case_programs PUBLIC HEDDLE_CASES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
heddle_set_warnings(heddle_case_programs)

heddle_add_program(heddle_cases main.cpp loop_order.cpp)
target_link_libraries(heddle_cases PRIVATE heddle_case_programs)

foreach(kind loop-order scopes)
  string(REPLACE "-" "_" name ${kind})
  add_test(NAME cases_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:heddle_cases> ${kind}
                                      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.tsv)
endforeach()
