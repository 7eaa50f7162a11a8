#include <fmt/core.h>

#include <sstream>
#include <utility>

#include "kube/documents/documents.hpp"
#include "kube/documents/tree_builder.hpp"

namespace kube {
namespace {

using nlohmann::json;

class JsonReader final : public nlohmann::json_sax<json> {
 public:
  explicit JsonReader(const std::string& text) : text_(text), stream_(text) {}

  std::vector<Value> read() {
    while (!finished_ && !(stream_ >> std::ws).eof()) {
      started_ = false;
      json::sax_parse(stream_, this, json::input_format_t::json, /*strict=*/false,
                      /*ignore_comments=*/true);
    }
    return tree_.finish();
  }

  bool null() override { return scalar(nullptr); }
  bool boolean(bool value) override { return scalar(value); }
  bool number_integer(number_integer_t value) override { return scalar(value); }
  bool number_unsigned(number_unsigned_t value) override { return scalar(value); }
  bool number_float(number_float_t value, const string_t&) override { return scalar(value); }
  bool string(string_t& text) override { return scalar(text); }
  bool binary(binary_t&) override { return false; }

  bool start_object(std::size_t) override { return open(json::object()); }
  bool start_array(std::size_t) override { return open(json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    tree_.key(std::move(name), line());
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    // The library's message has its own position, and then repeats the input at any length.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    // Only a comment was left.
    finished_ = !started_ && cause.starts_with("unexpected end of input");
    if (finished_) return false;
    throw FileError(line(), fmt::format("this is not valid JSON: {:.120}", cause));
  }

 private:
  bool scalar(const json& value) {
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    tree_.add({value, value.is_null() ? "" : text, line()});
    return true;
  }

  bool open(json empty) {
    started_ = true;
    tree_.open(std::move(empty), line());
    return true;
  }

  bool close() {
    tree_.close();
    return true;
  }

  // That of the last character read. The parser takes them one by one from the stream's buffer.
  int line() {
    const std::streamoff taken = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted_ + 1 < taken; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  const std::string& text_;
  std::istringstream stream_;
  TreeBuilder tree_{RepeatedKeys::Refuse};
  std::streamoff counted_ = 0;
  int line_ = 1;
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace

std::vector<Value> read_json(const std::string& text) { return JsonReader(text).read(); }

}  // namespace kube
