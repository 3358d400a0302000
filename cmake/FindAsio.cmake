# Standalone Asio is headers alone and ships no CMake package. Defines Asio::Asio.
find_path(Asio_INCLUDE_DIR asio/io_context.hpp)
mark_as_advanced(Asio_INCLUDE_DIR)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Asio REQUIRED_VARS Asio_INCLUDE_DIR REASON_FAILURE_MESSAGE
  "Install standalone Asio (libasio-dev), or set Asio_INCLUDE_DIR to the folder that holds asio.hpp")

if(Asio_FOUND AND NOT TARGET Asio::Asio)
  add_library(Asio::Asio INTERFACE IMPORTED)
  target_include_directories(Asio::Asio INTERFACE ${Asio_INCLUDE_DIR})
endif()
