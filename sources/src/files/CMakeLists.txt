target_sources(tidemark_sources PRIVATE file_split.cpp known_files.cpp progress_meter.cpp source.cpp)
