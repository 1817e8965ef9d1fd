# The library's tables. The program's are tested in tests/confluent.
tidemark_test(changes SOURCES table_test.cpp ../io/support.cpp LIBRARIES tidemark::sources)
