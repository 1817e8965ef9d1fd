tidemark_test(cloud SOURCES connection_test.cpp LIBRARIES tidemark::io)

# The rest run the programs, against servers that are written in Python.
add_dependencies(cloud_test tidemark word_count)
tidemark_python_tests(cloud MODULES bigquery bigquery_values credentials emulators storage
                      ENVIRONMENT TIDEMARK_PROGRAMS=$<TARGET_FILE_DIR:tidemark>)

# These import moto, botocore and pyarrow.
tidemark_python_tests(cloud VENV MODULES s3_credentials s3_read s3_write
                      ENVIRONMENT TIDEMARK_PROGRAMS=$<TARGET_FILE_DIR:tidemark>)
