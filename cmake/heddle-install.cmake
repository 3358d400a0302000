# Installs the headers and, for each library, its binary, its CMake component and its pkg-config file.
# What a library needs is read from its link interface, so a new library or dependency needs no line here.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/heddle)
set(generated_dir ${PROJECT_BINARY_DIR}/package)

# pkg-config's names for CMake's packages. Asio and Threads have none, and become flags in heddle.pc.in.
set(pkg_config_name_spdlog spdlog)
set(pkg_config_name_OpenSSL openssl)
set(pkg_config_name_CURL libcurl)

# Gives the other heddle libraries (as targets) and the third-party packages that users of TARGET must also find.
function(heddle_link_needs target out_libraries out_packages)
  set(libraries "")
  set(packages "")
  get_property(links TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  list(FILTER links EXCLUDE REGEX "BUILD_INTERFACE")
  list(TRANSFORM links REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1")
  foreach(link IN LISTS links)
    if(link MATCHES "^heddle::")
      get_target_property(link ${link} ALIASED_TARGET)
    endif()
    if(link MATCHES "^heddle")
      list(APPEND libraries ${link})
    elseif(link MATCHES "^([A-Za-z0-9_]+)::")
      list(APPEND packages ${CMAKE_MATCH_1})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
  set(${out_libraries} ${libraries} PARENT_SCOPE)
  set(${out_packages} ${packages} PARENT_SCOPE)
endfunction()

function(heddle_install_pkg_config target libraries packages)
  set(requires ${libraries})
  foreach(package IN LISTS packages)
    list(APPEND requires ${pkg_config_name_${package}})
  endforeach()
  list(JOIN requires " " requires)
  # Paths are relative to the file, so that the installed tree can be moved.
  file(RELATIVE_PATH include_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  get_property(flags TARGET ${target} PROPERTY INTERFACE_COMPILE_DEFINITIONS)
  list(TRANSFORM flags PREPEND -D)
  list(JOIN flags " " flags)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/heddle.pc.in ${generated_dir}/${target}.pc.in @ONLY)
  file(GENERATE OUTPUT ${generated_dir}/$<CONFIG>/${target}.pc INPUT ${generated_dir}/${target}.pc.in)
  install(FILES ${generated_dir}/$<CONFIG>/${target}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(component_table "")
get_target_property(targets heddle_libraries HEDDLE_LIBRARIES)
foreach(target IN LISTS targets)
  get_target_property(component ${target} EXPORT_NAME)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT heddle-${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT heddle-${component} NAMESPACE heddle:: FILE ${component}-targets.cmake DESTINATION ${package_dir})

  heddle_link_needs(${target} libraries packages)
  heddle_install_pkg_config(${target} "${libraries}" "${packages}")
  list(TRANSFORM libraries REPLACE "^heddle_" "")
  string(APPEND component_table "set(_heddle_${component}_components ${libraries})\n"
                                "set(_heddle_${component}_packages ${packages})\n")
endforeach()

configure_file(${PROJECT_SOURCE_DIR}/cmake/heddleConfig.cmake.in ${generated_dir}/heddleConfig.cmake @ONLY)
write_basic_package_version_file(${generated_dir}/heddleConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${generated_dir}/heddleConfig.cmake ${generated_dir}/heddleConfigVersion.cmake cmake/FindAsio.cmake
              cmake/heddle-check-compiler.cmake
        DESTINATION ${package_dir})
install(DIRECTORY include/heddle TYPE INCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_VENDOR heddle)
  set(CPACK_PACKAGE_CONTACT heddle)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_SOURCE_IGNORE_FILES /build/ /[.]git)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libasio-dev, libspdlog-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libssl-dev, libcurl4-openssl-dev")
  include(CPack)
endif()
