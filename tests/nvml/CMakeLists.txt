# `./dev cluster up --nvidia` compiles its own copy. This one is for the warnings and the linter.
add_library(stand_in_nvml OBJECT nvml.cpp)
