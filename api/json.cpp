#include "api/json.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/text.hpp"
#include "kube/rfc3339.hpp"

namespace taskworker::api {
namespace {

const Json& null_json() {
  static const Json null;
  return null;
}

}  // namespace

const Json& member(const Json& object, std::string_view key) {
  const auto* members = object.get_ptr<const Json::object_t*>();
  if (members == nullptr) return null_json();
  const auto found = members->find(key);
  return found == members->end() ? null_json() : found->second;
}

std::span<const Json> elements(const Json& list) {
  if (const auto* array = list.get_ptr<const Json::array_t*>()) return *array;
  return {};
}

const Json& find_element(const Json& list, std::string_view key, std::string_view value) {
  for (const Json& element : elements(list)) {
    if (as_text(member(element, key)) == value) return element;
  }
  return null_json();
}

const std::string& as_text(const Json& value) {
  static const std::string empty;
  const auto* text = value.get_ptr<const std::string*>();
  return text != nullptr ? *text : empty;
}

std::vector<std::string> as_texts(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& each : elements(list)) texts.push_back(as_text(each));
  return texts;
}

std::int64_t as_integer(const Json& value) {
  if (value.is_number_unsigned()) {
    constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
    return static_cast<std::int64_t>(std::min(value.get<std::uint64_t>(), kLargest));
  }
  return value.is_number_integer() ? value.get<std::int64_t>() : 0;
}

int as_int(const Json& value) {
  using Range = std::numeric_limits<int>;
  return static_cast<int>(std::clamp<std::int64_t>(as_integer(value), Range::min(), Range::max()));
}

bool is_true(const Json& value) { return value.is_boolean() && value.get<bool>(); }

std::optional<Time> as_time(const Json& value) {
  const auto time = kube::parse_time(as_text(value));
  if (!time) return std::nullopt;
  return std::chrono::floor<Seconds>(*time);
}

Version as_version(std::string_view digits) {
  Version version = 0;
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), version);
  return read.ptr == digits.data() + digits.size() ? version : 0;
}

Ref ref_of(const Json& object) {
  const Json& metadata = member(object, "metadata");
  return {.ns = as_text(member(metadata, "namespace")),
          .name = as_text(member(metadata, "name")),
          .uid = Uid(as_text(member(metadata, "uid")))};
}

Version version_of(const Json& object) {
  return as_version(as_text(member(object, "metadata", "resourceVersion")));
}

Json annotation_of(const Json& object, const char* key) {
  const std::string& text = as_text(member(object, "metadata", "annotations", key));
  if (text.empty()) return nullptr;
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return value.is_discarded() ? nullptr : std::move(value);
}

Explanation as_explanation(const Json& object, std::size_t message_limit) {
  return {clip(as_text(member(object, "reason")), kMaxReason),
          clip(as_text(member(object, "message")), message_limit)};
}

bool deeper_than(const Json& value, int limit) {
  if (!value.is_structured()) return false;
  return limit == 0 || std::any_of(value.begin(), value.end(), [limit](const Json& inner) {
           return deeper_than(inner, limit - 1);
         });
}

std::string compact(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void put_text(Json& object, const char* key, std::string_view text, std::size_t limit) {
  if (!text.empty()) object[key] = clip(text, limit);
}

void put_texts(Json& object, const char* key, const std::vector<std::string>& texts,
               std::size_t limit) {
  for (const std::string& text : texts) object[key].push_back(clip(text, limit));
}

void put_time(Json& object, const char* key, std::optional<Time> time) {
  if (time) object[key] = kube::format_time(*time);
}

void put_explanation(Json& object, const Explanation& explanation) {
  put_text(object, "reason", explanation.reason, kMaxReason);
  put_text(object, "message", explanation.message, kMaxMessage);
}

void forget_field_managers(Json& patch) {
  patch["metadata"]["managedFields"].push_back(Json::object());
}

Json conditional_metadata(const Uid& uid, Version version) {
  Json metadata = Json::object();
  put_text(metadata, "uid", uid.str(), kMaxId);
  if (version != 0) metadata["resourceVersion"] = std::to_string(version);
  return metadata;
}

}  // namespace taskworker::api
