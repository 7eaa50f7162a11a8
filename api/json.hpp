// Reading and writing objects that the API server validates. No reader throws: what is absent, or
// of another type, reads as empty. For what a user wrote freely, see Field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/basics.hpp"
#include "core/model/names.hpp"

namespace taskworker::api {

using Json = nlohmann::json;

// The value below a path of keys, or null.
const Json& member(const Json& object, std::string_view key);
template <class... Keys>
const Json& member(const Json& object, std::string_view key, std::string_view next, Keys... rest) {
  return member(member(object, key), next, rest...);
}

std::span<const Json> elements(const Json& list);
// The first element whose `key` is the string `value`, or null.
const Json& find_element(const Json& list, std::string_view key, std::string_view value);

const std::string& as_text(const Json& value);
std::vector<std::string> as_texts(const Json& list);
std::int64_t as_integer(const Json& value);  // Saturates, as does the next.
int as_int(const Json& value);
bool is_true(const Json& value);
std::optional<Time> as_time(const Json& value);
Version as_version(std::string_view digits);

template <class Enum>
std::optional<Enum> as_enum(const Json& value) {
  return from_name<Enum>(as_text(value));
}

// From an object's `metadata`.
Ref ref_of(const Json& object);
Version version_of(const Json& object);

// What an annotation holds as JSON text, or null.
Json annotation_of(const Json& object, const char* key);

// From the keys "reason" and "message".
Explanation as_explanation(const Json& object, std::size_t message_limit);

// Whether lists and objects nest more than `limit` deep. Copies and comparisons recurse that far.
bool deeper_than(const Json& value, int limit);

// As one line. Text that is not UTF-8 is mended.
std::string compact(const Json& value);

// These leave out what is empty. Text is clipped, so it is always valid and within its schema.
void put_text(Json& object, const char* key, std::string_view text, std::size_t limit);
void put_texts(Json& object, const char* key, const std::vector<std::string>& texts,
               std::size_t limit);
void put_time(Json& object, const char* key, std::optional<Time> time);
void put_explanation(Json& object, const Explanation& explanation);

// Makes a patch clear managedFields. Only server-side apply reads them, and an object without them
// stays so, which spares the API server their upkeep on every later write.
void forget_field_managers(Json& patch);

// `metadata` that makes a write conditional on a UID and a version, where those are given.
Json conditional_metadata(const Uid& uid, Version version = 0);

}  // namespace taskworker::api
