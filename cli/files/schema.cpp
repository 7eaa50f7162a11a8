// Not valijson, Debian's one C++ validator: its errors are prose with no keyword, allowed values or
// expected type, and its std::regex overflows the stack on a long value.
#include "cli/files/schema.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/text.hpp"
#include "cli/files/schema_text.hpp"
#include "cli/files/spelling.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

api::Json kubernetes_schema(const char* part) {
  static const api::Json parts = kube::read_yaml(kKubernetesSchemaText).front().to_json();
  return parts[part];
}

api::Json load_schema(const char* crd_text) {
  const api::Json crd = kube::read_yaml(crd_text).front().to_json();
  api::Json schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
  schema["properties"]["metadata"] = kubernetes_schema("metadata");
  return schema;
}

api::Json load_task_schema() {
  api::Json schema = load_schema(kTaskCrdText);
  schema["properties"]["status"] = nullptr;
  api::Json& spec = schema["properties"]["spec"]["properties"];
  spec["template"] = kubernetes_schema("template");
  spec["resource_spec"] = spec["cj_resource_spec"] = nullptr;
  return schema;
}

bool matches_pattern(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return true;
  const bool matches = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matches;
}

// What a value of the wrong type should have been.
std::optional<std::string> type_mismatch(const api::Json& value, const std::string& type) {
  if (type == "object" && !value.is_object()) return "a mapping of keys to values";
  if (type == "array" && !value.is_array()) return "a list";
  if (type == "string" && !value.is_string()) return "text; put it in quotes";
  if (type == "integer" && !value.is_number_integer()) return "a whole number, with no quotes";
  if (type == "number" && !value.is_number()) return "a number, with no quotes";
  if (type == "boolean" && !value.is_boolean()) return "true or false, with no quotes";
  return std::nullopt;
}

class SchemaCheck {
 public:
  explicit SchemaCheck(std::string whole) : whole_(std::move(whole)) {}

  std::vector<FileError> run(const Value& value, const api::Json& schema) {
    check(value, schema, "");
    return std::move(problems_);
  }

 private:
  void check(const Value& value, const api::Json& schema, const std::string& path) {
    if (!value.present() || schema.is_null()) return;
    const std::string& type = api::as_text(api::member(schema, "type"));
    if (const auto expected = type_mismatch(value.json, type)) {
      return refuse(value, path, "must be " + *expected);
    }
    if (value.json.is_object()) check_object(value, schema, path);
    if (value.json.is_array()) check_list(value, schema, path);
    if (value.json.is_string()) check_text(value, schema, path);
    if (value.json.is_number()) check_number(value, schema, path);
  }

  void check_object(const Value& object, const api::Json& schema, const std::string& path) {
    const api::Json& known = api::member(schema, "properties");
    const bool closed = known.is_object() && !schema.contains("additionalProperties");
    std::vector<std::string> names;
    for (auto each = known.begin(); each != known.end(); ++each) names.push_back(each.key());

    std::vector<std::string> misspelt;
    for (const Value& member : object.children) {
      const std::string below = path.empty() ? member.key : path + "." + member.key;
      if (known.contains(member.key)) {
        check(member, api::member(known, member.key), below);
      } else if (!closed) {
        check(member, api::member(schema, "additionalProperties"), below);
      } else {
        const auto meant = likely_meant(member.key, names);
        misspelt.push_back(meant.value_or(""));
        refuse(member, path,
               fmt::format("has no field {}; {}", rv1::quote(member.key),
                           meant ? fmt::format("did you mean \"{}\"?", *meant)
                                 : "remove it, or check its indentation"));
      }
    }
    for (const api::Json& required : api::elements(api::member(schema, "required"))) {
      const std::string& name = api::as_text(required);
      if (object[name].present() || std::ranges::count(misspelt, name) > 0) continue;
      refuse(object, path, fmt::format("needs the field \"{}\"", name));
    }
  }

  void check_list(const Value& items, const api::Json& schema, const std::string& path) {
    check_range(items, path, "must have a length of", items.children.size(),
                api::member(schema, "minItems"), api::member(schema, "maxItems"));
    for (std::size_t index = 0; index < items.children.size(); ++index) {
      check(items.children[index], api::member(schema, "items"),
            fmt::format("{}[{}]", path, index));
    }
  }

  void check_number(const Value& number, const api::Json& schema, const std::string& path) {
    check_range(number, path, "must be", number.json, api::member(schema, "minimum"),
                api::member(schema, "maximum"));
  }

  void check_text(const Value& value, const api::Json& schema, const std::string& path) {
    std::vector<std::string> choices;
    for (const api::Json& choice : api::elements(api::member(schema, "enum"))) {
      choices.push_back(api::as_text(choice));
    }
    const std::string& pattern = api::as_text(api::member(schema, "pattern"));
    const api::Json& longest = api::member(schema, "maxLength");
    if (longest.is_number() && longest < api::count_characters(value.text)) {
      refuse(value, path, fmt::format("must have at most {} characters", longest.dump()));
    } else if (!choices.empty() && std::ranges::count(choices, value.text) == 0) {
      refuse(value, path,
             fmt::format("must be one of {}, not {}", fmt::join(choices, ", "),
                         rv1::quote(value.text)));
    } else if (!pattern.empty() && !matches_pattern(value.text, pattern)) {
      refuse(value, path, fmt::format("must match {}, not {}", pattern, rv1::quote(value.text)));
    }
  }

  void check_range(const Value& value, const std::string& path, std::string_view demand,
                   const api::Json& amount, const api::Json& least, const api::Json& most) {
    if (least.is_number() && amount.get<double>() < least.get<double>()) {
      refuse(value, path, fmt::format("{} at least {}", demand, least.dump()));
    } else if (most.is_number() && amount.get<double>() > most.get<double>()) {
      refuse(value, path, fmt::format("{} at most {}", demand, most.dump()));
    }
  }

  void refuse(const Value& value, const std::string& path, const std::string& why) {
    problems_.emplace_back(value.line, (path.empty() ? whole_ : path) + " " + why);
  }

  std::string whole_;  // What to call the value with no path.
  std::vector<FileError> problems_;
};

}  // namespace

std::vector<FileError> check_against_task_schema(const Value& task) {
  static const api::Json schema = load_task_schema();
  return SchemaCheck("a TaskWorker").run(task, schema);
}

std::vector<FileError> check_against_share_schema(const Value& share) {
  static const api::Json schema = load_schema(kShareCrdText);
  return SchemaCheck("a GPUShare").run(share, schema);
}

}  // namespace taskworker::cli
