# The page's files become string literals, so that a program serves them with nothing installed beside it.
file(GLOB page_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/page page/*)
set(literals "")
foreach(name IN LISTS page_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} text)
  string(APPEND literals "page_file{\"${name}\", R\"heddle(${text})heddle\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@literals@" @ONLY)

heddle_add_library(inspector inspector.cpp json.cpp)
target_include_directories(heddle_inspector PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heddle_inspector PUBLIC heddle::heddle PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
