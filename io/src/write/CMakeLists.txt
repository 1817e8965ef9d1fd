target_sources(tidemark_io PRIVATE row_formatter.cpp to_row.cpp)
