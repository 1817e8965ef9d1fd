tidemark_library(engine
  src/codec.cpp
  src/element.cpp
  src/source.cpp
  src/time/time.cpp)
target_link_libraries(tidemark_engine PUBLIC Boost::headers PRIVATE fmt::fmt Threads::Threads)
