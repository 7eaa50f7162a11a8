#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <ctime>
#include <span>

#include "tests/sim/history.hpp"

namespace taskworker::sim {
namespace {

constexpr std::string_view kUsage =
    R"(Usage: taskworker-sim [--histories N] [--first-seed S] [--expect-violation]
       taskworker-sim --seed S [--trace]

  --histories N        how many seeds to run (2000)
  --first-seed S       the first of them (1)
  --seed S             run this one history
  --trace              print every step
  --expect-violation   succeed at the first broken safety promise, and fail without one
)";

// With fewer, a rare kind can be absent by chance.
constexpr std::uint64_t kHistoriesForCoverage = 1000;
constexpr int kFailuresShown = 20;

struct Arguments {
  std::uint64_t histories = 2000;
  std::uint64_t first_seed = 1;
  bool trace = false;
  bool expect_violation = false;
};

bool parse_number(std::string_view text, std::uint64_t& number) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size();
}

// By hand, since CLI11 takes longer to compile than the whole model.
std::optional<Arguments> parse_arguments(std::span<char*> words) {
  Arguments arguments;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string_view flag = words[index];
    if (flag == "--trace" || flag == "--expect-violation") {
      (flag == "--trace" ? arguments.trace : arguments.expect_violation) = true;
      continue;
    }
    if (flag != "--histories" && flag != "--first-seed" && flag != "--seed") return std::nullopt;
    std::uint64_t& number = flag == "--histories" ? arguments.histories : arguments.first_seed;
    ++index;
    if (index == words.size() || !parse_number(words[index], number)) return std::nullopt;
    if (flag == "--seed") arguments.histories = 1;
  }
  return arguments.histories > 0 ? std::optional(arguments) : std::nullopt;
}

void print_violation(std::uint64_t seed, const Violation& violation) {
  fmt::print("seed {} breaks {}: {}\n", seed, title_of(violation.promise), violation.what);
}

// A mutant that merely gets stuck has not shown that its safeguard keeps anything safe.
bool hunt(const Arguments& arguments) {
  for (std::uint64_t index = 0; index < arguments.histories; ++index) {
    const auto violation = run_history(arguments.first_seed + index, false).violation;
    if (!violation || violation->promise == Promise::EverythingEnds) continue;
    print_violation(arguments.first_seed + index, *violation);
    return true;
  }
  fmt::print("no safety promise was broken in {} histories\n", arguments.histories);
  return false;
}

bool covers_everything(const Tally& tally) {
  bool covered = true;
  for (const std::string_view kind : expected_kinds()) {
    if (tally.contains(kind)) continue;
    fmt::print("never occurred: {}\n", kind);
    covered = false;
  }
  return covered;
}

bool survey(const Arguments& arguments) {
  Tally tally;
  Duration simulated{};
  int failures = 0;
  for (std::uint64_t index = 0; index < arguments.histories; ++index) {
    const History history = run_history(arguments.first_seed + index, arguments.trace);
    fmt::print("{}", history.trace);
    for (const auto& [kind, count] : history.tally) tally[kind] += count;
    simulated += history.length;
    if (history.violation && ++failures <= kFailuresShown) {
      print_violation(arguments.first_seed + index, *history.violation);
    }
  }
  for (const auto& [kind, count] : tally) fmt::print("{:10} {}\n", count, kind);
  const double cpu_ms = 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  fmt::print("{} histories, {} simulated hours, {:.2f} ms of CPU each, {} failed\n",
             arguments.histories, simulated / 1h, cpu_ms / static_cast<double>(arguments.histories),
             failures);
  if (failures > 0 && !arguments.trace) fmt::print("replay one with --seed S --trace\n");
  return (arguments.histories < kHistoriesForCoverage || covers_everything(tally)) && failures == 0;
}

}  // namespace
}  // namespace taskworker::sim

int main(int argc, char** argv) {
  using namespace taskworker::sim;
  const auto arguments = parse_arguments(std::span(argv, argc).subspan(1));
  if (!arguments) {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  const bool passed = arguments->expect_violation ? hunt(*arguments) : survey(*arguments);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
