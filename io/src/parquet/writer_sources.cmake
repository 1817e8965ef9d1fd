target_sources(tidemark_io PRIVATE ${CMAKE_CURRENT_LIST_DIR}/../arrow/to_arrow.cpp ${CMAKE_CURRENT_LIST_DIR}/shape.cpp
                                   ${CMAKE_CURRENT_LIST_DIR}/writer.cpp)
if(TARGET tidemark_parquet_module)
  target_sources(tidemark_parquet_module PRIVATE ${CMAKE_CURRENT_LIST_DIR}/module/writer.cpp)
endif()
