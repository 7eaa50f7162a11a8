#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/json.hpp"

namespace taskworker::api {

// A place in JSON that a user wrote and no schema has checked. Reading it as the wrong type throws
// InvalidInput with its path. As in Kubernetes, null is the same as absent, and reads as empty.
class Field {
 public:
  // `value` must outlive the field, and all that is read from it.
  Field(const Json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] bool present() const;
  [[nodiscard]] const Json& json() const { return *value_; }

  Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Field>> members() const;
  [[nodiscard]] std::vector<Field> elements() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;

  // Throws InvalidInput with the path, followed by the cause and the fix.
  [[noreturn]] void refuse(std::string_view why) const;

 private:
  void expect(bool is_right_type, std::string_view type) const;

  const Json* value_;
  std::string path_;
};

}  // namespace taskworker::api
