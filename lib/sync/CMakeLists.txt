target_sources(heddle PRIVATE
  backoff.cpp
  chance.cpp
  channel.cpp
  condition_variable.cpp
  gate.cpp
  loop_local.cpp
  outgoing.cpp
  permits.cpp
  select.cpp
  shared_result.cpp
  ticker.cpp
  wait_queue.cpp)
