target_sources(heddle PRIVATE request_scope.cpp trace_context.cpp)
target_sources(heddle PRIVATE callback_flow.cpp demand.cpp)
target_sources(heddle PRIVATE c_callback.cpp)
