target_sources(tidemark_io PRIVATE footer_names.cpp framer.cpp input_file.cpp read_ahead.cpp read_pool.cpp
               recorded_rows.cpp whole_rows.cpp writer.cpp)

if(TIDEMARK_WITH_PARQUET)
  # Only this module links Arrow, and library.cpp loads it.
  add_library(tidemark_parquet_module MODULE module/reader.cpp module/recycling_pool.cpp module/text_column.cpp
              module/writer.cpp)
  target_include_directories(tidemark_parquet_module PRIVATE .. ../../include)
  target_link_libraries(tidemark_parquet_module PRIVATE tidemark_arrow)
  set_target_properties(tidemark_parquet_module PROPERTIES
    OUTPUT_NAME tidemark_parquet-${PROJECT_VERSION} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tidemark
    CXX_VISIBILITY_PRESET hidden UNITY_BUILD ${TIDEMARK_UNITY})
  add_dependencies(tidemark_io tidemark_parquet_module)

  target_sources(tidemark_io PRIVATE library.cpp)
  target_link_libraries(tidemark_io PRIVATE ${CMAKE_DL_LIBS})
  set_source_files_properties(library.cpp TARGET_DIRECTORY tidemark_io PROPERTIES COMPILE_DEFINITIONS
    "TIDEMARK_PARQUET_MODULE=\"libtidemark_parquet-${PROJECT_VERSION}.so\";TIDEMARK_PREFIX=\"${CMAKE_INSTALL_PREFIX}\"")
  # Other projects' programs are not beside the module, and so find it by name.
  target_link_options(tidemark_io INTERFACE "$<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/lib/tidemark>")
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(tidemark_parquet_module PROPERTIES EXCLUDE_FROM_ALL ON)
    target_link_options(tidemark_io INTERFACE "$<BUILD_INTERFACE:LINKER:-rpath,${PROJECT_BINARY_DIR}/lib/tidemark>")
  endif()
else()
  target_sources(tidemark_io PRIVATE absent.cpp)
endif()
