#include "api/field.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/text.hpp"
#include "core/model/invalid_input.hpp"

namespace taskworker::api {
namespace {

std::string_view describe_type(const Json& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  if (value.is_string()) return "a string";
  return value.is_boolean() ? "a boolean" : "a number";
}

}  // namespace

bool Field::present() const { return !value_->is_null(); }

Field Field::operator[](std::string_view key) const {
  expect(value_->is_object(), "an object");
  return {member(*value_, key), std::string(path_).append(".").append(key)};
}

std::vector<std::pair<std::string_view, Field>> Field::members() const {
  constexpr std::size_t kLongestKeyShown = 100;
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string_view, Field>> fields;
  for (auto entry = value_->begin(); entry != value_->end(); ++entry) {
    fields.emplace_back(entry.key(),
                        Field(entry.value(), path_ + "." + clip(entry.key(), kLongestKeyShown)));
  }
  return fields;
}

std::vector<Field> Field::elements() const {
  expect(value_->is_array(), "a list");
  std::vector<Field> fields;
  for (const Json& element : api::elements(*value_)) {
    fields.emplace_back(element, fmt::format("{}[{}]", path_, fields.size()));
  }
  return fields;
}

const std::string& Field::text() const {
  expect(value_->is_string(), "a string in quotes");
  return as_text(*value_);
}

bool Field::flag() const {
  expect(value_->is_boolean(), "true or false");
  return is_true(*value_);
}

void Field::refuse(std::string_view why) const {
  throw InvalidInput(fmt::format("{}: {}", path_, why));
}

void Field::expect(bool is_right_type, std::string_view type) const {
  if (is_right_type || !present()) return;
  refuse(fmt::format("this is {}; make it {}", describe_type(*value_), type));
}

}  // namespace taskworker::api
