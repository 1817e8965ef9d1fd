target_sources(tidemark_io PRIVATE conversions.cpp decimal.cpp logical.cpp value.cpp value_text.cpp)
