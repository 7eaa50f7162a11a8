#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/documents/documents.hpp"

namespace kube::detail {

// A place in a YAML file, which may be absent. Null counts as absent. A value of the wrong type
// throws a ConfigError that names the file, the line and the field, but never the value.
class YamlField {
 public:
  static YamlField load(const std::filesystem::path& file);

  explicit operator bool() const { return value_->present(); }
  YamlField operator[](std::string_view key) const;

  // Each is empty or false if the field is absent.
  [[nodiscard]] std::vector<YamlField> items() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::filesystem::path path() const;  // Absolute, taken from the file's folder.
  [[nodiscard]] nlohmann::json json() const { return value_->to_json(); }

  [[noreturn]] void fail(std::string_view problem_and_fix) const;

 private:
  YamlField() = default;
  [[nodiscard]] YamlField below(std::string name, const Value& value) const;

  std::filesystem::path file_;
  std::string name_;
  std::shared_ptr<const Value> value_;  // It keeps the whole document alive.
  int line_ = 1;                        // Of the nearest parent, if absent.
};

}  // namespace kube::detail
