#include "kube/documents/documents.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

namespace kube {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

const char* encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? "UTF-16" : "UTF-8";
}

std::string to_utf8(std::string input) {
  const std::string encoding = encoding_of(input);
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw FileError(1, "this system cannot read " + encoding + "; save the file as UTF-8");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  std::string output(2 * input.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  std::size_t unread = input.size();
  std::size_t room = output.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  output.resize(output.size() - room);
  const std::size_t zero = output.find('\0');
  if (unread == 0 && zero == std::string::npos) return output;
  throw FileError(1 + static_cast<int>(std::ranges::count(output.substr(0, zero), '\n')),
                  "this is not " + encoding + " text; save the file as UTF-8");
}

// Such a file must be JSON throughout: read as YAML, a missing comma can join two values silently.
bool looks_like_json(std::string_view text) {
  const auto skip_space = [&] {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\n")));
  };
  if (text.find("\n---") != std::string_view::npos) return false;
  skip_space();
  if (text.starts_with('{')) {
    text.remove_prefix(1);
    skip_space();
    if (text.starts_with('"')) return true;
  }
  return text.starts_with("//") || text.starts_with("/*");
}

}  // namespace

const Value& Value::operator[](std::string_view name) const {
  static const Value absent;
  const auto found = std::ranges::find(children, name, &Value::key);
  return json.is_object() && found != children.end() ? *found : absent;
}

nlohmann::json Value::to_json() const {
  nlohmann::json whole = json;
  for (const Value& child : children) {
    (whole.is_array() ? whole.emplace_back() : whole[child.key]) = child.to_json();
  }
  return whole;
}

std::string decode_text(std::string_view bytes) {
  const std::string utf8 = to_utf8(std::string(bytes));
  std::string text;
  for (std::string_view rest = utf8; !rest.empty();) {
    // Joining files with `cat` leaves their marks at the starts of lines.
    if (rest.starts_with(kByteOrderMark) && (text.empty() || text.ends_with('\n'))) {
      rest.remove_prefix(kByteOrderMark.size());
    } else {
      text += rest.front() == '\r' ? '\n' : rest.front();
      rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    }
  }
  return text;
}

std::vector<Value> read_documents(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  std::vector<Value> documents = looks_like_json(text) ? read_json(text) : read_yaml(text);
  std::erase_if(documents, [](const Value& document) { return !document.present(); });
  return documents;
}

}  // namespace kube
