add_subdirectory(rv1)
