#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace rv1 {

// Input that is malformed or over a limit. The message names the rank, field or character.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `text` in double quotes, safe to put in a message: cut after 48 bytes, with every byte that is
// not printable ASCII written as \xNN.
std::string quote(std::string_view text);

}  // namespace rv1
