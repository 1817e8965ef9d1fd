target_sources(tidemark_sinks PRIVATE column_times.cpp column_types.cpp stated_types.cpp)
