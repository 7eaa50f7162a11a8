#include "cli/output/table.hpp"

#include <algorithm>
#include <iostream>

#include "api/text.hpp"

namespace taskworker::cli {
namespace {

std::size_t width_of(const Table::Cell& cell) {
  std::size_t width = 0;
  for (const Table::Span& span : cell.spans) {
    width += api::count_characters(Palette().paint(span.text));
  }
  return width;
}

}  // namespace

Table::Table(std::initializer_list<const char*> headings) : rows_(1) {
  for (const char* heading : headings) rows_.front().emplace_back(heading, Style::Bold);
}

std::vector<std::string> Table::lines(const Palette& palette) const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::vector<std::string> lines;
  for (const auto& row : rows_) {
    std::string& line = lines.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      for (const Span& span : row[column].spans) line += palette.paint(span.text, span.style);
      line.append(widths[column] - width_of(row[column]) + kColumnGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

void Table::print() const {
  for (const std::string& line : lines(Palette::for_output())) std::cout << line << '\n';
}

std::string or_none(const std::string& text) { return text.empty() ? "<none>" : text; }

std::tuple<bool, std::string_view, std::size_t, std::string_view> natural_order(
    std::string_view name) {
  return {name.empty(), name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name};
}

}  // namespace taskworker::cli
