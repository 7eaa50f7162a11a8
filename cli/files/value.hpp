// A JSON or YAML document that remembers its lines.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "api/json.hpp"

namespace taskworker::cli {

// Something is wrong at one line of a file, counted from 1.
class FileError : public std::runtime_error {
 public:
  FileError(int line, const std::string& what) : std::runtime_error(what), line_(line) {}
  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

struct Value {
  enum class Kind { Null, Boolean, Integer, Real, Text, List, Object };

  // The member with this key, or a null value.
  const Value& operator[](std::string_view name) const;
  [[nodiscard]] bool present() const { return kind != Kind::Null; }
  [[nodiscard]] api::Json to_json() const;

  // The line of the deepest field below this one that a message starts with, as does
  // `spec.containers[0].image: ...` or `resource_spec["@default"] has the field "gpus"`.
  [[nodiscard]] int line_of(std::string_view message) const;

  Kind kind = Kind::Null;
  int line = 0;      // For a member, that of its key.
  std::string key;   // For a member.
  std::string text;  // Booleans and numbers are spelt as in JSON.
  std::vector<Value> children;
};

}  // namespace taskworker::cli
