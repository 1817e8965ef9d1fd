target_sources(tidemark_io PRIVATE batch_decoder.cpp data_type.cpp column_view.cpp to_arrow.cpp value_shape.cpp)
