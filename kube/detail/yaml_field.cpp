#include "kube/detail/yaml_field.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "kube/config.hpp"
#include "kube/detail/text.hpp"

namespace kube::detail {

YamlField YamlField::load(const std::filesystem::path& file) {
  const auto content = read_file(file);
  if (!content.ok()) throw ConfigError(content.error().message + "; check the path");
  try {
    // As for kubectl, a JSON kubeconfig is YAML, and a key that is not used may be repeated.
    auto documents = read_yaml(decode_text(content.value()), RepeatedKeys::Keep);
    documents.resize(1);
    YamlField root;
    root.file_ = file;
    root.value_ = std::make_shared<Value>(std::move(documents.front()));
    return root.below("", *root.value_);
  } catch (const FileError& error) {
    throw ConfigError(fmt::format("{}:{}: {}", file.string(), error.line(), error.what()));
  }
}

YamlField YamlField::below(std::string name, const Value& value) const {
  YamlField field = *this;
  field.name_ = std::move(name);
  field.value_ = {value_, &value};
  if (value.present()) field.line_ = value.line;
  return field;
}

YamlField YamlField::operator[](std::string_view key) const {
  if (*this && !value_->json.is_object()) {
    fail("must be a mapping, with lines of the form key: value");
  }
  const std::string name = fmt::format("{}{}{}", name_, name_.empty() ? "" : ".", key);
  const Value& first = (*value_)[key];
  for (const Value& member : value_->children) {
    const bool repeats = member.key == key && &member != &first;
    if (repeats) below(name, member).fail("is given twice; remove one");
  }
  return below(name, first);
}

std::vector<YamlField> YamlField::items() const {
  if (*this && !value_->json.is_array()) fail("must be a list, with a dash before each entry");
  std::vector<YamlField> items;
  for (const Value& item : value_->children) {
    items.push_back(below(fmt::format("{}[{}]", name_, items.size()), item));
  }
  return items;
}

std::string YamlField::text() const {
  if (value_->json.is_structured()) fail("must be a string; put it in quotes");
  return value_->text;
}

bool YamlField::flag() const {
  bool value = false;
  const YAML::Node written(value_->text);
  if (*this && !YAML::convert<bool>::decode(written, value)) fail("must be true or false");
  return value;
}

std::filesystem::path YamlField::path() const {
  if (text().empty()) return {};
  return std::filesystem::absolute(file_).parent_path() / text();
}

void YamlField::fail(std::string_view problem_and_fix) const {
  throw ConfigError(fmt::format("{}:{}: {}: {}", file_.string(), line_,
                                name_.empty() ? "the document" : name_, problem_and_fix));
}

}  // namespace kube::detail
