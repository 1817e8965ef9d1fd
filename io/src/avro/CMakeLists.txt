# Apache's C library drops logical types, aliases and defaults from a schema, and allocates whatever length the
# data claims; Debian 12 lacks the C++ one. So the decoding is here, and the tests hold it to fastavro's.
target_sources(tidemark_io PRIVATE codecs.cpp container.cpp datum.cpp defaults.cpp
                                   payloads.cpp resolution.cpp row_decoder.cpp scanner.cpp schema.cpp)
