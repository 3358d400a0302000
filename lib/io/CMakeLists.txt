target_sources(heddle PRIVATE byte_stream.cpp descriptor.cpp descriptor_state.cpp descriptor_stream.cpp endpoint.cpp
                              readiness.cpp result.cpp signals.cpp socket.cpp system_calls.cpp tcp.cpp watcher_linux.cpp)
