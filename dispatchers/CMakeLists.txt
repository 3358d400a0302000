target_sources(heddle PRIVATE
  asio/asio_bridge.cpp
  blocking_pool/abandonable.cpp
  blocking_pool/blocking_pool.cpp
  cpu_pool/cpu_pool.cpp
  cpu_pool/sleeping.cpp
  event_loop/event_loop.cpp
  event_loop/loop_group.cpp
  event_loop/stall_watch.cpp
  foreign_loop/foreign_loop.cpp
  idle/lazy_poller.cpp
  limited/limited.cpp
  runtime/runtime.cpp
  threads/start_thread.cpp
  threads/usable_cpus_linux.cpp)
add_subdirectory(test)
