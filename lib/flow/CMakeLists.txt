target_sources(heddle PRIVATE outlet.cpp source.cpp stage.cpp)
