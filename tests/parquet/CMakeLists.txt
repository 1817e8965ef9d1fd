add_custom_target(parquet_test DEPENDS tidemark)
tidemark_python_tests(parquet VENV)
