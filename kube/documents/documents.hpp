// Reads YAML and JSON as people save them, and remembers the lines. All of these throw FileError.
//
// It builds on the parsers' events. A YAML::Node has no merge keys and forgets where an alias
// stood, YAML::LoadAll never returns from a stray comma, and a nlohmann::json has no lines.
// libfyaml's documents follow YAML 1.2, so they refuse or misread files that kubectl takes, and
// they expand aliases without limit.
#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kube {

// Something is wrong at one line of a file, counted from 1.
class FileError : public std::runtime_error {
 public:
  FileError(int line, const std::string& what) : std::runtime_error(what), line_(line) {}
  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

// A document, or a part of one.
struct Value {
  // The member with this key, or a null value.
  const Value& operator[](std::string_view name) const;
  [[nodiscard]] bool present() const { return !json.is_null(); }
  [[nodiscard]] nlohmann::json to_json() const;

  nlohmann::json json;  // A scalar, or an empty list or object whose content is `children`.
  std::string text;     // A scalar as it was written.
  int line = 0;         // For a member, that of its key.
  std::string key;      // For a member.
  std::vector<Value> children;
};

enum class RepeatedKeys { Refuse, Keep };

// Plain scalars mean what they mean to kubectl, which follows YAML 1.1: `no` is a boolean.
std::vector<Value> read_yaml(const std::string& text, RepeatedKeys repeated = RepeatedKeys::Refuse);

// Values one after another, as jq writes them. Comments are skipped.
std::vector<Value> read_json(const std::string& text);

// From UTF-8, or from UTF-16 or UTF-32 with a byte order mark, to UTF-8 with \n and no mark.
std::string decode_text(std::string_view bytes);

// The documents in a file of either kind, without the empty ones.
std::vector<Value> read_documents(std::string_view bytes);

}  // namespace kube
