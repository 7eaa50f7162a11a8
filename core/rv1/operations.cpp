#include "operations.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "hostlist.hpp"
#include "resource_set.hpp"

namespace rv1 {
namespace {

// Typed access to an array of arguments whose length is already checked.
class Arguments {
 public:
  explicit Arguments(const nlohmann::json& values) : values_(values) {}

  ResourceSet set(std::size_t i) const { return ResourceSet::from_json(values_[i]); }
  Constraint constraint(std::size_t i) const { return Constraint::parse(values_[i]); }
  std::string_view text(std::size_t i) const { return text_of(values_[i], i); }

  IdSet ranks_or_all(std::size_t i, const ResourceSet& within) const {
    return i >= values_.size() || values_[i].is_null() ? within.ranks() : IdSet::parse(text(i));
  }

  std::vector<std::string_view> names(std::size_t i) const {
    if (!values_[i].is_array()) fail(i, "an array");
    std::vector<std::string_view> result;
    for (const nlohmann::json& name : values_[i]) result.push_back(text_of(name, i));
    return result;
  }

 private:
  static std::string_view text_of(const nlohmann::json& value, std::size_t i) {
    if (!value.is_string()) fail(i, "a string");
    return value.get_ref<const std::string&>();
  }

  [[noreturn]] static void fail(std::size_t i, const std::string& expected) {
    throw Error("argument " + std::to_string(i + 1) + ": expected " + expected);
  }

  const nlohmann::json& values_;
};

nlohmann::json run_idset(Arguments args) { return IdSet::parse(args.text(0)).str(); }
nlohmann::json run_expand(Arguments args) { return Hostlist::parse(args.text(0)).expand(); }
nlohmann::json run_hostlist_encode(Arguments args) { return Hostlist::encode(args.names(0)); }
nlohmann::json run_copy(Arguments args) { return args.set(0).copy().to_json(); }
nlohmann::json run_ranks(Arguments args) { return args.set(0).ranks().str(); }
nlohmann::json run_count(Arguments args) { return args.set(0).count(args.text(1)); }

template <auto query>
nlohmann::json run_query(Arguments args) {
  return (args.set(0).*query)();
}

template <auto combine>
nlohmann::json run_into_new_set(Arguments args) {
  return (args.set(0).*combine)(args.set(1)).to_json();
}

template <auto merge>
nlohmann::json run_in_place(Arguments args) {
  ResourceSet set = args.set(0);
  (set.*merge)(args.set(1));
  return set.to_json();
}

nlohmann::json run_copy_ranks(Arguments args) {
  const ResourceSet set = args.set(0);
  return set.copy_ranks(args.ranks_or_all(1, set)).to_json();
}

nlohmann::json run_remove_ranks(Arguments args) {
  ResourceSet set = args.set(0);
  set.remove_ranks(args.ranks_or_all(1, set));
  return set.to_json();
}

nlohmann::json run_copy_constraint(Arguments args) {
  return args.set(0).copy_constraint(args.constraint(1)).to_json();
}

nlohmann::json run_set_property(Arguments args) {
  ResourceSet set = args.set(0);
  set.set_property(args.text(1), args.ranks_or_all(2, set));
  return set.to_json();
}

struct Binding {
  Operation operation;
  nlohmann::json (*run)(Arguments);
};

const std::vector<Binding>& bindings() {
  using enum Parameter;
  static const std::vector<Binding> table = {
      {{"idset", {kText}}, run_idset},
      {{"hostlist_expand", {kText}}, run_expand},
      {{"hostlist_encode", {kNames}}, run_hostlist_encode},
      {{"encode", {kResourceSet}}, run_query<&ResourceSet::to_json>},
      {{"dumps", {kResourceSet}}, run_query<&ResourceSet::dumps>},
      {{"nodelist", {kResourceSet}}, run_query<&ResourceSet::nodelist>},
      {{"nnodes", {kResourceSet}}, run_query<&ResourceSet::nnodes>},
      {{"ranks", {kResourceSet}}, run_ranks},
      {{"count", {kResourceSet, kText}}, run_count},
      {{"copy", {kResourceSet}}, run_copy},
      {{"union", {kResourceSet, kResourceSet}}, run_into_new_set<&ResourceSet::union_with>},
      {{"diff", {kResourceSet, kResourceSet}}, run_into_new_set<&ResourceSet::diff>},
      {{"intersect", {kResourceSet, kResourceSet}}, run_into_new_set<&ResourceSet::intersect>},
      {{"append", {kResourceSet, kResourceSet}}, run_in_place<&ResourceSet::append>},
      {{"add", {kResourceSet, kResourceSet}}, run_in_place<&ResourceSet::add>},
      {{"copy_ranks", {kResourceSet, kOptionalRanks}}, run_copy_ranks},
      {{"remove_ranks", {kResourceSet, kOptionalRanks}}, run_remove_ranks},
      {{"copy_constraint", {kResourceSet, kConstraint}}, run_copy_constraint},
      {{"set_property", {kResourceSet, kText, kOptionalRanks}}, run_set_property},
  };
  return table;
}

void check_argument_count(const Operation& operation, const nlohmann::json& arguments) {
  if (!arguments.is_array()) throw Error("the arguments must be an array");
  const std::size_t most = operation.parameters.size();
  const bool last_is_optional = operation.parameters.back() == Parameter::kOptionalRanks;
  if (arguments.size() == most || (last_is_optional && arguments.size() == most - 1)) return;
  throw Error(std::string(operation.name) + " takes " +
              (last_is_optional ? std::to_string(most - 1) + " or " : "") + std::to_string(most) +
              (most == 1 ? " argument" : " arguments") + ", not " +
              std::to_string(arguments.size()));
}

}  // namespace

std::span<const Operation> operations() {
  static const std::vector<Operation> list = [] {
    std::vector<Operation> result;
    for (const Binding& binding : bindings()) result.push_back(binding.operation);
    return result;
  }();
  return list;
}

nlohmann::json run_operation(std::string_view name, const nlohmann::json& arguments) {
  for (const auto& [operation, run] : bindings()) {
    if (operation.name != name) continue;
    check_argument_count(operation, arguments);
    return run(Arguments(arguments));
  }
  throw Error("unknown operation " + quote(name));
}

}  // namespace rv1
