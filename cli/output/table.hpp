#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "cli/output/terminal.hpp"

namespace taskworker::cli {

// Columns three spaces apart, as kubectl prints them.
class Table {
 public:
  static constexpr std::size_t kColumnGap = 3;

  struct Span {
    std::string text;
    Style style = Style::Plain;
  };

  struct Cell {
    Cell(std::string text = "", Style style = Style::Plain) : spans{{std::move(text), style}} {}
    Cell(const char* text) : Cell(std::string(text)) {}

    std::vector<Span> spans;
  };

  Table() = default;
  explicit Table(std::initializer_list<const char*> headings);

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }

  // The headings, if there are any, and then the rows. No line ends in a space.
  [[nodiscard]] std::vector<std::string> lines(const Palette& palette) const;
  void print() const;

 private:
  std::vector<std::vector<Cell>> rows_;
};

// `text`, or what kubectl shows for an empty column.
std::string or_none(const std::string& text);

// A key for sorting by which "n2" comes before "n10", and no name last.
std::tuple<bool, std::string_view, std::size_t, std::string_view> natural_order(
    std::string_view name);

}  // namespace taskworker::cli
