add_custom_target(sql_test DEPENDS tidemark)
tidemark_python_tests(sql VENV)
