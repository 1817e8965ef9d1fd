target_sources(tidemark_io PRIVATE iso.cpp time_pattern.cpp time_reader.cpp zone.cpp zone_abbreviations.cpp)
