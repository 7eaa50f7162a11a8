#include "kube/detail/text.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <cstdlib>

#include "kube/detail/pipe.hpp"

namespace kube::detail {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n";

using Base64Function = int(unsigned char*, const unsigned char*, int);

std::optional<std::string> transcode(Base64Function function, std::string_view input) {
  std::string output(2 * input.size() + 4, '\0');
  const int size = function(reinterpret_cast<unsigned char*>(output.data()),
                            reinterpret_cast<const unsigned char*>(input.data()),
                            static_cast<int>(input.size()));
  if (size < 0) return std::nullopt;
  output.resize(size);
  return output;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::string lower_case(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return text;
}

std::string encode_base64(std::string_view bytes) { return *transcode(EVP_EncodeBlock, bytes); }

std::optional<std::string> decode_base64(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return kWhiteSpace.find(c) != std::string_view::npos; });
  auto bytes = transcode(EVP_DecodeBlock, packed);
  // OpenSSL turns the padding into zero bytes.
  if (bytes && packed.ends_with("=")) bytes->pop_back();
  if (bytes && packed.ends_with("==")) bytes->pop_back();
  return bytes;
}

Result<std::string> read_file(const std::filesystem::path& file) {
  const Descriptor descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 4096> block{};
  while (descriptor.get() >= 0) {
    const auto size = read(descriptor.get(), block.data(), block.size());
    if (size == 0) return content;
    if (size < 0) break;
    content.append(block.data(), size);
  }
  const std::string cause = std::generic_category().message(errno);
  return Error{0, "Unreadable", fmt::format("cannot read {}: {}", file.string(), cause)};
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace kube::detail
