# What building Tidemark needs from conda-forge. cctz, concurrentqueue and PEGTL come separately: see docs/install.md.
name: tidemark
channels: [conda-forge, nodefaults]
dependencies:
  - cmake >=3.25
  - cxx-compiler
  - ninja
  - pkg-config

  - bzip2
  - cli11
  - fmt
  - icu
  - isa-l
  - libboost-devel >=1.81
  - libcurl
  - liblzma-devel
  - libpq
  - libparquet >=24
  - libprotobuf
  - librdkafka
  - libsqlite
  - libzip
  - lz4-c
  - openssl
  - re2
  - rocksdb
  - simdjson
  - snappy
  - tzdata
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
