# What `cmake --install` installs: the component `program`, and `development` with the libraries.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tidemark)

# A file of targets for each layer, so that a project loads only those whose libraries it has.
foreach(layer IN LISTS tidemark_layers)
  set_target_properties(tidemark_${layer} PROPERTIES EXPORT_NAME ${layer})
  install(TARGETS tidemark_${layer} EXPORT tidemark-${layer} COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT tidemark-${layer} NAMESPACE tidemark:: DESTINATION ${package_directory} COMPONENT development)
  install(DIRECTORY ${layer}/include/ TYPE INCLUDE COMPONENT development)
endforeach()

# The program looks for the module here, whatever the system's name for its directory of libraries.
if(TIDEMARK_WITH_PARQUET)
  if(tidemark_arrow_files)
    set_target_properties(tidemark_parquet_module PROPERTIES INSTALL_RPATH $ORIGIN)
    install(FILES ${tidemark_arrow_files} DESTINATION lib/tidemark COMPONENT program)
    install(FILES ${tidemark_arrow_licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow COMPONENT program)
  else()
    set_target_properties(tidemark_parquet_module PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
  install(TARGETS tidemark_parquet_module LIBRARY DESTINATION lib/tidemark COMPONENT program)
endif()

configure_file(cmake/tidemark-config.cmake.in package/tidemark-config.cmake @ONLY)
write_basic_package_version_file(package/tidemark-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/package/tidemark-config.cmake
              ${PROJECT_BINARY_DIR}/package/tidemark-config-version.cmake
        DESTINATION ${package_directory} COMPONENT development)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The program must still find libraries that are outside the system's directories, as in a conda environment.
set_target_properties(tidemark PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tidemark COMPONENT program)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md TYPE DOC COMPONENT program)
install(DIRECTORY deploy docs TYPE DOC COMPONENT program)
# The recipes run these jobs, and link to them.
install(DIRECTORY examples/jobs DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples COMPONENT program)

# install_printed(PATH ARGUMENT…) installs what `tidemark ARGUMENT…` prints.
function(install_printed path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH directory)
  set(file ${PROJECT_BINARY_DIR}/package/${name})
  add_custom_command(OUTPUT ${file} COMMAND tidemark ${ARGN} > ${file} DEPENDS tidemark VERBATIM)
  target_sources(installed_files PRIVATE ${file})
  install(FILES ${file} DESTINATION ${directory} COMPONENT program)
endfunction()

# All that is installed, without the tests and benchmarks.
add_custom_target(installed_files ALL)
install_printed(${CMAKE_INSTALL_MANDIR}/man1/tidemark.1 manual)
install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions/tidemark.bash completion bash)
install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/tidemark.fish completion fish)
install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_tidemark completion zsh)

include(cmake/DebianPackages.cmake)
