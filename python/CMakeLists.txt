# The package `tidemark`. The build lays it out in python/tidemark as a wheel has it, with links for all but the native
# module, so that PYTHONPATH can name python/ of a build directory.

# pip brings nanobind. In a checkout it is in an environment that the scripts make, and without that there is no package.
if(NOT SKBUILD)
  set(environment ${PROJECT_SOURCE_DIR}/build/venv/nanobind)
  file(GLOB nanobind_DIR CONFIGURE_DEPENDS ${environment}/lib/python*/site-packages/nanobind/cmake)
  # Only a program that is itself built with a sanitizer can load a module that is.
  if(NOT nanobind_DIR OR CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize")
    return()
  endif()
  set(Python_EXECUTABLE ${environment}/bin/python)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(tidemark_python NOMINSIZE NOSTRIP PROTECT_STACK NB_SUPPRESS_WARNINGS
  native/arrow_stream.cpp
  native/beam/element.cpp
  native/beam/graph.cpp
  native/beam/grouping.cpp
  native/beam/harness.cpp
  native/beam/impulse.cpp
  native/beam/inlet.cpp
  native/beam/invoker.cpp
  native/beam/kafka.cpp
  native/beam/outlets.cpp
  native/beam/packing.cpp
  native/beam/par_do.cpp
  native/beam/receiver.cpp
  native/beam/windowing.cpp
  native/collector.cpp
  native/document.cpp
  native/errors.cpp
  native/functions.cpp
  native/input_queue.cpp
  native/job.cpp
  native/missing_fields.cpp
  native/module.cpp
  native/queue_source.cpp
  native/records.cpp
  native/run.cpp
  native/table.cpp
  native/values.cpp)
# nanobind compiles its own library here, under a name that follows from those options.
get_target_property(nanobind tidemark_python LINK_LIBRARIES)
target_compile_options(${nanobind} PRIVATE -w)
set_target_properties(${nanobind} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ${TIDEMARK_UNITY}
                                             UNITY_BUILD_BATCH_SIZE 0)

target_link_libraries(tidemark_python PRIVATE tidemark::driver tidemark::report fmt::fmt PkgConfig::yaml_cpp)
target_include_directories(tidemark_python PRIVATE native)
# The package carries the program too.
add_dependencies(tidemark_python tidemark)
target_compile_definitions(tidemark_python PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_options(tidemark_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map
                    LINKER:--as-needed)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tidemark)
set_target_properties(tidemark_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map
  UNITY_BUILD ${TIDEMARK_UNITY} UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_options(tidemark_python PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(SKBUILD)
  set_target_properties(tidemark PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tidemark_python LIBRARY DESTINATION tidemark)
  install(TARGETS tidemark RUNTIME DESTINATION tidemark/bin)
  if(TIDEMARK_WITH_PARQUET)
    if(tidemark_arrow_files)
      set_target_properties(tidemark_parquet_module PROPERTIES INSTALL_RPATH $ORIGIN)
      install(FILES ${tidemark_arrow_files} ${tidemark_arrow_licences} DESTINATION tidemark/lib/tidemark)
    else()
      set_target_properties(tidemark_parquet_module PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
    install(TARGETS tidemark_parquet_module LIBRARY DESTINATION tidemark/lib/tidemark)
  endif()
  return()
endif()

if(NOT TIDEMARK_BUILD_TESTS)
  set_target_properties(tidemark_python PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
file(GLOB sources CONFIGURE_DEPENDS tidemark/*.py tidemark/*.pyi tidemark/py.typed tidemark/beam)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
