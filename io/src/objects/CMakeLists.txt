target_sources(tidemark_io PRIVATE aws_credentials.cpp aws_settings.cpp cloud_storage.cpp download.cpp object_files.cpp s3.cpp
               s3_api.cpp)
