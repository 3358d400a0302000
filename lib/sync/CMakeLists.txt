target_sources(heddle PRIVATE
  backoff.cpp
  chance.cpp
  channel.cpp
  gate.cpp
  outgoing.cpp
  permits.cpp
  wait_queue.cpp)
