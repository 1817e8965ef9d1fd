target_sources(tidemark_sinks PRIVATE address.cpp changes.cpp conform.cpp connection.cpp database.cpp plan.cpp
               schema.cpp table_output.cpp table_writer.cpp)

if(TIDEMARK_WITH_SQLITE)
  target_sources(tidemark_sinks PRIVATE sqlite.cpp)
  target_link_libraries(tidemark_sinks PRIVATE PkgConfig::sqlite3)
else()
  target_sources(tidemark_sinks PRIVATE sqlite_absent.cpp)
endif()

if(TIDEMARK_WITH_POSTGRESQL)
  target_sources(tidemark_sinks PRIVATE postgresql.cpp postgresql_client.cpp)
  target_link_libraries(tidemark_sinks PRIVATE PkgConfig::libpq)
else()
  target_sources(tidemark_sinks PRIVATE postgresql_absent.cpp)
endif()
