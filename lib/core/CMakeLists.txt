target_sources(heddle PRIVATE errors.cpp)
