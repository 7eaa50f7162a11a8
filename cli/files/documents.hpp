// Reads YAML and JSON as people save them. All of these throw FileError.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cli/files/value.hpp"

namespace taskworker::cli {

inline constexpr std::size_t kMaxDocumentBytes = 4 << 20;

// From UTF-8, or from UTF-16 or UTF-32 with a byte order mark, to UTF-8 with \n and no mark.
std::string decode_text(std::string_view bytes);

// Values one after another, as jq writes them. Comments are skipped.
std::vector<Value> read_json(const std::string& text);

// Plain scalars mean what they mean to kubectl, which follows YAML 1.1: `no` is a boolean.
std::vector<Value> read_yaml(const std::string& text);

// The documents in a file of either kind, without the empty ones.
std::vector<Value> read_documents(std::string_view bytes);

}  // namespace taskworker::cli
