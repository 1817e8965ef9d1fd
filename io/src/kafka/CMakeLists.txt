target_sources(tidemark_io PRIVATE message.cpp options.cpp)
