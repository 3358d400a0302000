heddle_add_program(heddle_own_dispatcher dispatcher/main.cpp)
heddle_add_program(heddle_echo echo/main.cpp)
add_subdirectory(server)
heddle_add_program(heddle_tutorial tutorial/main.cpp tutorial/quotes.cpp)
