target_sources(tidemark_io PRIVATE client.cpp framing.cpp lag_waiter.cpp)
