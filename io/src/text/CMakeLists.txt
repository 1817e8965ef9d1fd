target_sources(tidemark_io PRIVATE advice.cpp names.cpp text.cpp)
