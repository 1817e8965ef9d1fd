target_sources(tidemark_sinks PRIVATE appending_output.cpp early_sync.cpp file_series.cpp line_output.cpp output.cpp
               row_sinks.cpp saved_output.cpp)
