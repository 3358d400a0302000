# Spin models of the lock-free protocols. Each names the code that it stands for, and must change with it.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(model biased_mutex inbox parking settlement stealing_deque)
  add_test(NAME model_${model} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/models_test.py
                                       ${CMAKE_CURRENT_SOURCE_DIR}/${model}.pml ${CMAKE_CXX_COMPILER})
  set_tests_properties(model_${model} PROPERTIES LABELS once TIMEOUT 300)
endforeach()
