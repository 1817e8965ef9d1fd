target_sources(tidemark_sinks PRIVATE destination.cpp earlier_parts.cpp folders.cpp part_file.cpp part_output.cpp
               row_encoder.cpp row_log.cpp saved_parts.cpp)
