target_sources(tidemark_io PRIVATE byte_stream.cpp compression.cpp encoding.cpp fingerprint.cpp
               stream_compression.cpp)
