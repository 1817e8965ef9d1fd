# Defines tidemark_arrow, for Apache Arrow's C++ libraries: those of the system, or else those in Arrow's wheel for
# Python. tidemark_arrow_files lists what must then be installed beside the module that links them.

set(TIDEMARK_ARROW_WHEEL ${PROJECT_SOURCE_DIR}/build/arrow CACHE PATH "The folder `pyarrow` of an installed wheel")

add_library(tidemark_arrow INTERFACE)
set(tidemark_arrow_files "")

find_package(Parquet CONFIG QUIET)
if(TARGET Parquet::parquet_shared AND Parquet_VERSION VERSION_GREATER_EQUAL 24)
  target_link_libraries(tidemark_arrow INTERFACE Parquet::parquet_shared Arrow::arrow_shared)
  return()
endif()

file(GLOB tidemark_arrow_files CONFIGURE_DEPENDS ${TIDEMARK_ARROW_WHEEL}/libarrow.so.*00
     ${TIDEMARK_ARROW_WHEEL}/libparquet.so.*00)
if(NOT tidemark_arrow_files)
  list(APPEND tidemark_missing "Apache Arrow 24 or later, with Parquet (scripts/build fetches it)")
  return()
endif()
target_include_directories(tidemark_arrow SYSTEM INTERFACE ${TIDEMARK_ARROW_WHEEL}/include)
target_link_libraries(tidemark_arrow INTERFACE ${tidemark_arrow_files})

file(REAL_PATH ${TIDEMARK_ARROW_WHEEL} tidemark_arrow_package)
file(GLOB_RECURSE tidemark_arrow_licences ${tidemark_arrow_package}-*.dist-info/*.txt)
list(FILTER tidemark_arrow_licences INCLUDE REGEX "/(LICENSE|NOTICE)\\.txt$")
