target_sources(tidemark_io PRIVATE key_decoder.cpp payloads.cpp schema_cache.cpp)
