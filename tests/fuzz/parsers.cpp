// libFuzzer entry points for our parsers. FUZZ_TARGET names one; hack/fuzz.sh runs them all.
//
// A parser may refuse its input, with its own exception. What it accepts must obey the laws below.
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <utility>

#include "api/limits.hpp"
#include "api/quantity.hpp"
#include "core/model/resource_spec.hpp"
#include "core/rv1/json_text.hpp"
#include "core/rv1/resource_set.hpp"

namespace taskworker::fuzz {
namespace {

// Larger sets are parsed, but checking them would only slow the search.
constexpr std::size_t kMostChecked = 256;

void require(bool holds, const char* law) {
  if (holds) return;
  std::fprintf(stderr, "broken law: %s\n", law);
  std::abort();
}

// Only this step may throw. An exception from a later one is a finding.
template <class Refusal = rv1::Error>
auto unless_refused(auto parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

void idset(std::string_view text) {
  const auto ids = unless_refused([&] { return rv1::IdSet::parse(text); });
  if (!ids) return;
  require(rv1::IdSet::parse(ids->str()) == *ids, "the canonical text reads back");
  const rv1::IdSet low = ids->lowest(ids->size() / 2);
  const rv1::IdSet high = *ids - low;
  require((low | high) == *ids && (low & high).empty(), "two halves make the whole");
}

void hostlist(std::string_view text) {
  const auto hosts = unless_refused([&] { return rv1::Hostlist::parse(text); });
  if (!hosts || hosts->size() > kMostChecked) return;
  const std::vector<std::string> names = hosts->expand();
  require(names.size() == hosts->size(), "size() counts the names");
  for (const std::string& name : names) require(hosts->contains(name), "it contains its names");
  const std::vector<std::string_view> views(names.begin(), names.end());
  require(rv1::Hostlist::parse(rv1::Hostlist::encode(views)).expand() == names,
          "the canonical text reads back");
}

void resource_set(std::string_view text) {
  const auto set = unless_refused([&] { return rv1::ResourceSet::parse(text); });
  if (!set || set->nnodes() > kMostChecked) return;
  require(rv1::ResourceSet::parse(set->str()) == *set, "the canonical R reads back");
  require(set->diff(*set).empty(), "A - A is empty");
  require(set->union_with(*set) == set->copy(), "A | A is A");
  require(set->intersect(*set) == set->copy(), "A & A is A");
}

void constraint(std::string_view text) {
  static const auto set = rv1::ResourceSet::parse(R"({"version": 1, "execution": {
      "R_lite": [{"rank": "0-3,9", "children": {"core": "0"}}], "nodelist": ["n[0-2],n01,login"],
      "properties": {"ssd": "0,2", "a100": "2-3"}}})");
  const auto parsed = unless_refused([&] { return rv1::Constraint::parse(rv1::parse_json(text)); });
  if (!parsed) return;
  const rv1::IdSet matching = parsed->matching_ranks(set);
  for (const rv1::Node& node : set.nodes()) {
    const bool matches = parsed->matches(node.rank, node.host, set.properties_of(node.rank));
    require(matches == matching.contains(node.rank), "both ways of matching agree");
  }
}

void resource_spec(std::string_view text) {
  const auto spec = unless_refused([&] { return rv1::parse_json(text); });
  if (!spec) return;
  if (const auto worker =
          unless_refused<InvalidInput>([&] { return resolve_resource_spec(*spec, "a").demand; })) {
    require(worker->gpus >= 0 && worker->gpus <= kMaxGpus, "GPUs are within the limit");
    require(worker->milli_cpus >= 0 && worker->milli_cpus <= kMaxCpus * 1000, "so are CPUs");
    require(worker->memory_bytes >= 0 && worker->memory_bytes <= api::kMaxAmount, "so is memory");
  }
  const auto coordinator =
      unless_refused<InvalidInput>([&] { return resolve_coordinator_spec(*spec, "a").demand; });
  require(!coordinator || coordinator->gpus == 0, "a Coordinator gets no GPU");
}

void quantity(std::string_view text) {
  using api::Unit;
  const auto whole = api::parse_quantity(text, Unit::Whole);
  const auto milli = api::parse_quantity(text, Unit::Milli);
  require(whole.has_value() == milli.has_value(), "the unit does not decide validity");
  if (!whole) return;
  require(*whole >= 0 && *whole <= *milli && *milli <= api::kMaxAmount, "amounts are in range");
  require(*milli == api::kMaxAmount || *whole == (*milli + 999) / 1000, "both round up");
  require(api::parse_quantity(api::format_bytes(*whole), Unit::Whole) == whole, "bytes read back");
  require(api::parse_quantity(api::format_milli(*milli), Unit::Milli) == milli, "CPUs read back");
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  constexpr std::array<std::pair<std::string_view, Target>, 6> kTargets{{
      {"idset", idset},
      {"hostlist", hostlist},
      {"resource_set", resource_set},
      {"constraint", constraint},
      {"resource_spec", resource_spec},
      {"quantity", quantity},
  }};
  const char* chosen = std::getenv("FUZZ_TARGET");
  for (const auto& [name, target] : kTargets) {
    if (chosen && name == chosen) return target;
  }
  std::fputs("FUZZ_TARGET must name one of the targets in tests/fuzz/parsers.cpp\n", stderr);
  std::exit(2);
}

}  // namespace
}  // namespace taskworker::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = taskworker::fuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
