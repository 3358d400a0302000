target_sources(heddle PRIVATE arguments.cpp broadcast.cpp link.cpp outlet.cpp source.cpp stage.cpp)
