target_sources(heddle PRIVATE request_scope.cpp trace_context.cpp)
