#include "cli/files/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

// How much of `path` names this child, or 0.
std::size_t step_length(std::string_view path, const Value& parent, std::size_t index) {
  const auto length_if_named = [&](const std::string& step) {
    if (!path.starts_with(step)) return std::size_t{0};
    const char next = path.size() > step.size() ? path[step.size()] : ' ';
    return std::isalnum(static_cast<unsigned char>(next)) != 0 || next == '_' ? 0 : step.size();
  };
  if (parent.kind == Value::Kind::List) return length_if_named(fmt::format("[{}]", index));
  const std::string& key = parent.children[index].key;
  const std::string quoted = rv1::quote(key);
  return std::max({length_if_named(key), length_if_named("." + key),
                   length_if_named("[" + quoted + "]"),
                   length_if_named(" has the field " + quoted)});
}

}  // namespace

const Value& Value::operator[](std::string_view name) const {
  static const Value absent;
  const auto found = std::ranges::find(children, name, &Value::key);
  return kind == Kind::Object && found != children.end() ? *found : absent;
}

api::Json Value::to_json() const {
  if (kind == Kind::Null) return nullptr;
  if (kind == Kind::Text) return text;
  if (kind != Kind::List && kind != Kind::Object) return api::Json::parse(text);
  api::Json json = kind == Kind::List ? api::Json::array() : api::Json::object();
  for (const Value& child : children) {
    if (kind == Kind::List) {
      json.push_back(child.to_json());
    } else {
      json[child.key] = child.to_json();
    }
  }
  return json;
}

int Value::line_of(std::string_view message) const {
  const Value* next = nullptr;
  std::size_t longest = 0;
  for (std::size_t index = 0; index < children.size(); ++index) {
    if (const std::size_t length = step_length(message, *this, index); length > longest) {
      longest = length;
      next = &children[index];
    }
  }
  return next ? next->line_of(message.substr(longest)) : line;
}

}  // namespace taskworker::cli
