#include "cli/output/structured.hpp"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cctype>
#include <iostream>
#include <nlohmann/json.hpp>

namespace taskworker::cli {
namespace {

// The emitter would leave "no" and "1e3" bare, and they would come back as other types.
void emit_text(YAML::Emitter& yaml, const std::string& text) {
  const auto ordinary = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  std::string lower = text;
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto keywords = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const bool bare = std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                    std::ranges::all_of(text, ordinary) && std::ranges::count(keywords, lower) == 0;
  if (!bare) yaml << YAML::DoubleQuoted;
  yaml << text;
}

void emit(YAML::Emitter& yaml, const Json& value) {
  if (value.is_structured() && value.empty()) yaml << YAML::Flow;
  if (value.is_object()) {
    yaml << YAML::BeginMap;
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
      emit_text(yaml, key);
      emit(yaml, member);
    }
    yaml << YAML::EndMap;
  } else if (value.is_array()) {
    yaml << YAML::BeginSeq;
    for (const Json& element : value) emit(yaml, element);
    yaml << YAML::EndSeq;
  } else if (value.is_string()) {
    emit_text(yaml, api::as_text(value));
  } else if (value.is_null()) {
    yaml << YAML::Null;
  } else {
    yaml << value.dump();
  }
}

}  // namespace

std::string to_yaml(const Json& value) {
  YAML::Emitter yaml;
  yaml.SetOutputCharset(YAML::EscapeNonAscii);
  emit(yaml, value);
  return yaml.c_str();
}

void print_structured(const Json& value, std::string_view format) {
  std::cout << (format == "yaml"
                    ? to_yaml(value)
                    : value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace))
            << '\n';
}

}  // namespace taskworker::cli
