#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kube::detail {

// A place in a YAML file, which may be absent. Null counts as absent. A value of the wrong type
// throws a ConfigError that names the file, the line and the field, but never the value.
class YamlField {
 public:
  static YamlField load(const std::filesystem::path& file);

  YamlField(const YamlField&) = default;
  // Assigning a YAML::Node would overwrite the document.
  YamlField& operator=(const YamlField&) = delete;

  explicit operator bool() const { return !node_.IsNull(); }

  // Follows merge keys (<<).
  YamlField operator[](std::string_view key) const;

  // Each is empty or false if the field is absent.
  [[nodiscard]] std::vector<YamlField> items() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::filesystem::path path() const;  // Absolute, taken from the file's folder.
  [[nodiscard]] nlohmann::json json() const;

  [[noreturn]] void fail(std::string_view problem_and_fix) const;

 private:
  YamlField(std::filesystem::path file, std::string name, const YAML::Node& node, int line);

  std::filesystem::path file_;
  std::string name_;
  YAML::Node node_;
  int line_;  // Of the nearest parent, if absent.
};

}  // namespace kube::detail
