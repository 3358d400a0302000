# Finds every third-party library, and declares the options that depend on one.

find_package(Threads REQUIRED)
find_package(Asio REQUIRED)
if(NOT TARGET spdlog::spdlog)
  find_package(spdlog REQUIRED)
endif()

# Declares OPTION, on by default if PACKAGE is found. Turning it on without the package is an error, never a skip.
# A last argument is the lowest version that will do.
macro(heddle_optional_package option description package debian_package)
  if(${option} OR NOT DEFINED ${option})
    find_package(${package} ${ARGN} QUIET)
  endif()
  option(${option} "${description}" ${${package}_FOUND})
  if(${option} AND NOT ${package}_FOUND)
    message(FATAL_ERROR "heddle: ${option} needs ${package}. Install it (${debian_package}), or pass -D${option}=OFF")
  endif()
  message(STATUS "${option}: ${${option}}")
endmacro()

heddle_optional_package(HEDDLE_WITH_TLS "Build heddle::tls" OpenSSL libssl-dev)
heddle_optional_package(HEDDLE_WITH_HTTP_CLIENT "Build heddle::http_client" CURL "libcurl4-openssl-dev, 7.87 or later" 7.87)
heddle_optional_package(HEDDLE_WITH_INSPECTOR "Build heddle::inspector" nlohmann_json nlohmann-json3-dev)
if(HEDDLE_BUILD_SAMPLES OR HEDDLE_BUILD_TESTS)
  heddle_optional_package(HEDDLE_WITH_INTEGRATIONS "Build the samples on third-party libraries" IntegrationLibraries
                          "libhiredis-dev libpq-dev libuv1-dev libglib2.0-dev libevent-dev pkg-config")
endif()
