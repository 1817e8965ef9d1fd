target_sources(tidemark_sinks PRIVATE output_lock.cpp pending_output.cpp spool.cpp)
