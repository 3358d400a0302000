target_sources(heddle PRIVATE
  logging.cpp
  loop_recorder.cpp
  metrics.cpp
  snapshot.cpp
  snapshot_text.cpp
  trace_buffer.cpp
  trace_perfetto.cpp
  trace_reader.cpp)

if(HEDDLE_INSTALL)
  include(GNUInstallDirs)
  install(FILES heddle_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)
endif()

if(HEDDLE_WITH_INSPECTOR)
  add_subdirectory(inspector)
endif()
