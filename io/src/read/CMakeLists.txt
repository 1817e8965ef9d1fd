target_sources(tidemark_io PRIVATE block.cpp buffers.cpp csv_cells.cpp csv_header.cpp csv_layout.cpp csv_numbers.cpp
               csv_quotes.cpp csv_syntax.cpp folder_fields.cpp format_options.cpp framer.cpp json_decoder.cpp
               json_envelope.cpp json_graph.cpp json_layout.cpp json_scalars.cpp json_scanner.cpp json_tokens.cpp
               lines.cpp mapping.cpp message_decoder.cpp record_decoder.cpp schema_decoder.cpp seen_fields.cpp
               text_layout.cpp unnester.cpp w3c_layout.cpp wanted_fields.cpp)
