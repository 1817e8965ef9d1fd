target_sources(tidemark_io PRIVATE catalog.cpp client.cpp framing.cpp key_decoder.cpp lag_waiter.cpp payloads.cpp)
