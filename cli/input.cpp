#include "cli/input.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace taskworker::cli {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void fail_with_errno() {
  throw std::runtime_error(std::generic_category().message(errno));
}

std::string read_to_end(std::FILE* file, std::size_t limit) {
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file)) {
    if (text.size() + size > limit) {
      throw std::runtime_error(fmt::format("it is larger than {} MiB", limit >> 20));
    }
    text.append(block.data(), size);
  }
  if (std::ferror(file) != 0) fail_with_errno();
  if (text.empty()) throw std::runtime_error("it is empty");
  return text;
}

std::string read_up_to(const std::string& path, std::size_t limit) {
  if (path == kStandardInput) return read_to_end(stdin, limit);
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail_with_errno();
  return read_to_end(file.get(), limit);
}

}  // namespace

std::string read_input(const std::string& path) {
  std::string text = read_up_to(path, kMaxInputBytes);
  // Windows PowerShell's `>` writes these.
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw std::runtime_error("it is UTF-16; save it as UTF-8");
  }
  return text;
}

std::string read_bytes(const std::string& path, std::size_t limit) {
  try {
    return read_up_to(path, limit);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", input_name(path), error.what()));
  }
}

std::string input_name(const std::string& path) {
  return path == kStandardInput ? "standard input" : path;
}

}  // namespace taskworker::cli
