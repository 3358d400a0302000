target_sources(heddle PRIVATE
  event_loop/event_loop.cpp
  event_loop/loop_poller.cpp
  runtime/runtime.cpp)
add_subdirectory(test)
