#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "api/text.hpp"
#include "cli/files/documents.hpp"
#include "cli/files/tree_builder.hpp"

namespace taskworker::cli {
namespace {

class JsonReader final : public nlohmann::json_sax<api::Json> {
 public:
  explicit JsonReader(const std::string& text) : text_(text), stream_(text) {}

  std::vector<Value> read() {
    while (!finished_ && !(stream_ >> std::ws).eof()) {
      started_ = false;
      api::Json::sax_parse(stream_, this, api::Json::input_format_t::json, /*strict=*/false,
                           /*ignore_comments=*/true);
    }
    return tree_.finish();
  }

  bool null() override { return scalar(Kind::Null, ""); }
  bool boolean(bool value) override { return scalar(Kind::Boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override {
    return scalar(Kind::Integer, std::to_string(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return scalar(Kind::Integer, std::to_string(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return scalar(Kind::Real, text);
  }
  bool string(string_t& text) override { return scalar(Kind::Text, std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override { return open(Kind::Object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::List); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    tree_.key(std::move(name), line());
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const api::Json::exception& error) override {
    // The library's message has its own position, and then repeats the input at any length.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    // Only a comment was left.
    finished_ = !started_ && cause.starts_with("unexpected end of input");
    if (finished_) return false;
    throw FileError(line(), "this is not valid JSON: " + api::clip(cause, kLongestCause));
  }

 private:
  using Kind = Value::Kind;
  static constexpr std::size_t kLongestCause = 120;

  bool scalar(Kind kind, std::string text) {
    tree_.add({.kind = kind, .line = line(), .text = std::move(text)});
    return true;
  }

  bool open(Kind kind) {
    started_ = true;
    tree_.open(kind, line());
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
  TreeBuilder tree_;
  std::streamoff counted_ = 0;
  int line_ = 1;
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace

std::vector<Value> read_json(const std::string& text) { return JsonReader(text).read(); }

}  // namespace taskworker::cli
