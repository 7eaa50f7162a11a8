#include "kube/detail/yaml_field.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "kube/config.hpp"
#include "kube/detail/json.hpp"
#include "kube/detail/text.hpp"

namespace kube::detail {
namespace {

// An alias can make a node contain itself.
constexpr int kDeepestNesting = 32;

// The values that `map` gives to `key`: its own, or else those of the first merged map with any.
std::vector<YAML::Node> values_of(const YAML::Node& map, std::string_view key, int depth = 0) {
  std::vector<YAML::Node> values;
  std::vector<YAML::Node> merged;
  if (!map.IsMap() || depth > kDeepestNesting) return values;
  for (const auto& entry : map) {
    if (entry.first.Scalar() == key) values.push_back(entry.second);
    if (entry.first.Scalar() != "<<") continue;
    if (!entry.second.IsSequence()) {
      merged.push_back(entry.second);
    } else {
      for (const auto& item : entry.second) merged.push_back(item);
    }
  }
  for (const YAML::Node& source : merged) {
    if (values.empty()) values = values_of(source, key, depth + 1);
  }
  return values;
}

nlohmann::json yaml_to_json(const YAML::Node& node, const YamlField& field, int depth = 0) {
  if (depth > kDeepestNesting) field.fail("is nested too deeply; remove the alias to itself");
  if (node.IsScalar()) {
    const bool quoted = node.Tag() == "!";
    const auto literal = parse_json(quoted ? "" : node.Scalar());
    return literal.is_number() || literal.is_boolean() ? literal : nlohmann::json(node.Scalar());
  }
  if (node.IsNull()) return nullptr;
  auto json = node.IsMap() ? nlohmann::json::object() : nlohmann::json::array();
  for (const auto& entry : node) {
    if (node.IsMap()) {
      json[entry.first.Scalar()] = yaml_to_json(entry.second, field, depth + 1);
    } else {
      json.push_back(yaml_to_json(entry, field, depth + 1));
    }
  }
  return json;
}

}  // namespace

YamlField YamlField::load(const std::filesystem::path& file) {
  const auto content = read_file(file);
  if (!content.ok()) throw ConfigError(content.error().message + "; check the path");
  try {
    return {file, "", YAML::Load(content.value()), 1};
  } catch (const YAML::Exception& error) {
    // After a colon, yaml-cpp quotes the file.
    throw ConfigError(fmt::format("{}:{}: not valid YAML ({}); check the indentation and quotes",
                                  file.string(), error.mark.line + 1,
                                  error.msg.substr(0, error.msg.find(':'))));
  }
}

YamlField::YamlField(std::filesystem::path file, std::string name, const YAML::Node& node, int line)
    : file_(std::move(file)),
      name_(std::move(name)),
      node_(node),
      line_(node.IsNull() ? line : node.Mark().line + 1) {}

YamlField YamlField::operator[](std::string_view key) const {
  if (*this && !node_.IsMap()) fail("must be a mapping, with lines of the form key: value");
  const auto values = values_of(node_, key);
  YamlField child(file_, fmt::format("{}{}{}", name_, name_.empty() ? "" : ".", key),
                  values.empty() ? YAML::Node() : values.back(), line_);
  if (values.size() > 1) child.fail("is given twice; remove one");
  return child;
}

std::vector<YamlField> YamlField::items() const {
  if (*this && !node_.IsSequence()) fail("must be a list, with a dash before each entry");
  std::vector<YamlField> items;
  for (const auto& item : node_) {
    items.push_back({file_, fmt::format("{}[{}]", name_, items.size()), item, line_});
  }
  return items;
}

std::string YamlField::text() const {
  if (*this && !node_.IsScalar()) fail("must be a string; put it in quotes");
  return node_.Scalar();
}

bool YamlField::flag() const {
  bool value = false;
  if (*this && !YAML::convert<bool>::decode(node_, value)) fail("must be true or false");
  return value;
}

std::filesystem::path YamlField::path() const {
  if (text().empty()) return {};
  return std::filesystem::absolute(file_).parent_path() / text();
}

nlohmann::json YamlField::json() const { return yaml_to_json(node_, *this); }

void YamlField::fail(std::string_view problem_and_fix) const {
  throw ConfigError(fmt::format("{}:{}: {}: {}", file_.string(), line_,
                                name_.empty() ? "the document" : name_, problem_and_fix));
}

}  // namespace kube::detail
