target_sources(heddle PRIVATE library_driver.cpp)
target_sources(heddle PRIVATE buffered_reader.cpp byte_stream.cpp connect_by_name.cpp descriptor.cpp descriptor_state.cpp
                              descriptor_stream.cpp endpoint.cpp file.cpp pipe.cpp readiness.cpp resolver.cpp result.cpp
                              signals.cpp socket.cpp system_calls.cpp tcp.cpp udp.cpp unix_socket.cpp watcher_linux.cpp)

if(HEDDLE_WITH_TLS)
  heddle_add_library(tls tls/context.cpp tls/errors.cpp tls/session.cpp tls/stream.cpp)
  target_link_libraries(heddle_tls PUBLIC heddle::heddle OpenSSL::SSL)
endif()
