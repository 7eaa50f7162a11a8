#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>
#include <utility>

#include "kube/detail/text.hpp"
#include "kube/documents/documents.hpp"
#include "kube/documents/tree_builder.hpp"

namespace kube {
namespace {

constexpr double kLargestExactInteger = 9e15;

// Null if it is none.
nlohmann::json as_number(std::string text) {
  if (text.starts_with('_')) return nullptr;
  std::erase(text, '_');
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.erase(0, 1);
  if (text.find_first_of("0123456789.") != 0) return nullptr;
  const char* end = text.data() + text.size();
  const auto integer = [negative](std::uint64_t size) {
    return nlohmann::json::parse(fmt::format("{}{}", negative ? "-" : "", size));
  };

  const int prefixed = text.starts_with("0x")   ? 16
                       : text.starts_with("0o") ? 8
                       : text.starts_with("0b") ? 2
                                                : 0;
  const int base = prefixed ? prefixed : text.starts_with('0') ? 8 : 10;
  std::uint64_t whole = 0;
  const auto as_whole = std::from_chars(text.data() + (prefixed ? 2 : 0), end, whole, base);
  if (as_whole.ec == std::errc() && as_whole.ptr == end) return integer(whole);
  const auto real = detail::parse_number<double>(text);
  if (!real) return nullptr;
  // kubectl sends 2.0 as 2.
  const bool is_whole = *real == std::floor(*real) && *real < kLargestExactInteger;
  if (is_whole) return integer(static_cast<std::uint64_t>(*real));
  return negative ? -*real : *real;
}

nlohmann::json resolve_plain(const std::string& text) {
  if (bool truth = false; YAML::convert<bool>::decode(YAML::Node(text), truth)) return truth;
  const nlohmann::json number = as_number(text);
  return number.is_null() ? nlohmann::json(text) : number;
}

// For the mistakes that do not show in an editor, or that come from pasting.
std::string likely_fix(const std::string& text, int line) {
  std::istringstream lines(text);
  std::string previous;
  std::string current;
  for (int number = 0; number < line; ++number) {
    previous = std::exchange(current, {});
    std::getline(lines, current);
  }
  const std::string both = previous + current;
  if (current.starts_with("```")) return "; remove the Markdown fence";
  if (both.find("\u00a0") != std::string::npos) return "; replace the no-break space near here";
  return both.find('\t') != std::string::npos ? "; indent with spaces, not tabs" : "";
}

class YamlReader final : public YAML::EventHandler {
 public:
  explicit YamlReader(RepeatedKeys repeated) : tree_(repeated) {}

  std::vector<Value> read(const std::string& text) {
    std::istringstream stream(text);
    try {
      for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) anchors_.clear();
    } catch (const YAML::Exception& error) {
      // After a colon, yaml-cpp quotes the file, which may hold secrets.
      const std::string cause = error.msg.substr(0, error.msg.find(':'));
      throw FileError(line_at(error.mark),
                      "this is not valid YAML: " + cause + likely_fix(text, line_at(error.mark)));
    }
    return tree_.finish();
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser finds one empty document after another, for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw FileError(line_at(mark), "this is not valid YAML: nothing can start here");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { leaf({}, mark, anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool plain = tag != "!" && tag != "tag:yaml.org,2002:str";
    if (plain && text == "<<" && tree_.expects_key()) return tree_.merge_key(line_at(mark));
    leaf({plain ? resolve_plain(text) : nlohmann::json(text), text}, mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) throw FileError(line_at(mark), "an alias cannot contain itself");
    leaf(target->second, mark, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(nlohmann::json::array(), mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(nlohmann::json::object(), mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  static int line_at(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

  void leaf(Value value, const YAML::Mark& mark, YAML::anchor_t anchor) {
    value.line = line_at(mark);
    value.key.clear();
    remember(value, anchor);
    if (!tree_.expects_key()) {
      tree_.add(std::move(value));
    } else if (!value.text.empty()) {
      tree_.key(value.json.is_string() ? value.text : value.json.dump(), value.line);
    } else {
      throw FileError(value.line, "a key must be text, and not empty");
    }
  }

  void open(nlohmann::json empty, const YAML::Mark& mark, YAML::anchor_t anchor) {
    tree_.open(std::move(empty), line_at(mark));
    open_anchors_.push_back(anchor);
  }

  void close() {
    remember(tree_.close(), open_anchors_.back());
    open_anchors_.pop_back();
  }

  void remember(const Value& value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = tree_.copy(value, value.line);
  }

  TreeBuilder tree_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::vector<YAML::anchor_t> open_anchors_;
  int document_start_ = -1;
};

}  // namespace

std::vector<Value> read_yaml(const std::string& text, RepeatedKeys repeated) {
  // The parser holds all of a flow collection's tokens in memory before it reports the first.
  const auto opens_value = [](char c) { return c == '[' || c == '{' || c == ','; };
  if (std::cmp_greater(std::ranges::count_if(text, opens_value), kMaxValues)) {
    throw FileError(1, fmt::format("it has over {} values; split the file", kMaxValues));
  }
  return YamlReader(repeated).read(text);
}

}  // namespace kube
