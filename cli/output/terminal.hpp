// Text for people. Whatever comes from a cluster or a file has its control characters escaped.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/model/basics.hpp"
#include "core/model/task.hpp"

namespace taskworker::cli {

enum class Style { Plain, Bold, Faint, Good, Busy, Waiting, Bad, Blue, Magenta };

Style style_of(Phase phase);

// Escapes text for one line, and colours it where that is wanted.
class Palette {
 public:
  explicit Palette(bool colour = false) : colour_(colour) {}

  // Colours only if standard output is a terminal, and neither NO_COLOR nor TERM=dumb objects.
  static Palette for_output();

  [[nodiscard]] std::string paint(std::string_view text, Style style = Style::Plain) const;

 private:
  bool colour_;
};

bool output_is_terminal();
bool output_can_redraw();
std::size_t terminal_rows();
std::size_t terminal_columns();

// A line on standard error: of progress, and of an error, after the program's name.
void note(std::string_view text);
void complain(std::string_view text);

// Throws if standard output has failed.
void flush_output();

// As short as kubectl writes ages: "42s", "3m10s", "5h", "12d".
std::string format_age(Seconds age);

// "33%" for 0.33.
std::string format_percent(double part);

// "2024-05-06T07:08:09Z".
std::string format_instant(Time time);

}  // namespace taskworker::cli
