# cmake -DSOURCE=file -DEDIT=file -DOUTPUT=file -P mutate.cmake
# Copies SOURCE with `original` replaced by `replacement`, both of which EDIT sets.
include("${EDIT}")
file(READ "${SOURCE}" text)
string(FIND "${text}" "${original}" first)
string(FIND "${text}" "${original}" last REVERSE)
if(first EQUAL -1 OR NOT first EQUAL last)
  message(FATAL_ERROR "${SOURCE} must contain this exactly once: ${original}\n"
                      "Bring tests/sim/mutants.cmake up to date.")
endif()
string(REPLACE "${original}" "${replacement}" text "${text}")
file(WRITE "${OUTPUT}" "${text}")
