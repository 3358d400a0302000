# The libraries that the integration samples use. Defines PkgConfig::hiredis, ::libpq, ::libuv, ::glib and ::libevent.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(hiredis QUIET IMPORTED_TARGET hiredis)
  pkg_check_modules(libpq QUIET IMPORTED_TARGET libpq)
  pkg_check_modules(libuv QUIET IMPORTED_TARGET libuv)
  pkg_check_modules(glib QUIET IMPORTED_TARGET glib-2.0)
  pkg_check_modules(libevent QUIET IMPORTED_TARGET libevent libevent_pthreads)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(IntegrationLibraries
                                  REQUIRED_VARS hiredis_FOUND libpq_FOUND libuv_FOUND glib_FOUND libevent_FOUND)
