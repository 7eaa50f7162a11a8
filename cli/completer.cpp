#include "cli/completer.hpp"

#include <algorithm>
#include <exception>
#include <iostream>
#include <vector>

#include "cli/cluster/sources.hpp"
#include "cli/commands/rv1.hpp"
#include "cli/output/terminal.hpp"
#include "cli/parser.hpp"
#include "core/model/names.hpp"
#include "core/rv1/operations.hpp"

namespace taskworker::cli {
namespace {

constexpr char kOfferFiles[] = ":0";
constexpr char kOfferNoFiles[] = ":4";

struct Offer {
  struct Candidate {
    std::string word;
    std::string description;
  };

  std::string typed;
  std::vector<Candidate> candidates;
  bool files = false;
};

std::vector<Offer::Candidate> objects_of(Subject subject, Arguments arguments) {
  arguments.flags["request-timeout"] = {"3s"};  // Somebody's Tab key is waiting.
  Session session(arguments);
  const kube::Path path = subject == Subject::Task        ? task_path(session.ns())
                          : subject == Subject::Namespace ? kube::Path{"v1", "namespaces"}
                                                          : all_inventories().collection.path;
  const auto candidate = [](const Json& object) {
    return Offer::Candidate{api::ref_of(object).name,
                            api::as_text(api::member(object, "status", "phase"))};
  };
  return list<Offer::Candidate>(session, {{path}, candidate});
}

Offer offer_for(Subject subject, std::string typed, const Arguments& arguments) {
  Offer offer{.typed = std::move(typed), .files = subject == Subject::File};
  const auto add_all = [&](const auto& words) {
    for (const auto& word : words) offer.candidates.push_back({std::string(word)});
  };
  switch (subject) {
    case Subject::Condition: add_all(kNames<Condition::Type>); break;
    case Subject::Context: add_all(kube::context_names({arguments.text("kubeconfig")})); break;
    case Subject::Shell: offer.candidates = {{"bash"}}; break;
    case Subject::Namespace:
    case Subject::Node:
    case Subject::Task: offer.candidates = objects_of(subject, arguments); break;
    case Subject::File:
    case Subject::Nothing: break;
  }
  // Whatever prefix was typed, such as tw/, stays.
  const std::string prefix = offer.typed.substr(0, offer.typed.find('/') + 1);
  if (subject == Subject::Task) {
    for (Offer::Candidate& each : offer.candidates) each.word.insert(0, prefix);
  }
  return offer;
}

Offer offer_values(const Flag& flag, std::string typed, const Arguments& arguments) {
  Offer offer = offer_for(flag.subject, std::move(typed), arguments);
  for (const std::string& choice : flag.choices) offer.candidates.push_back({choice});
  return offer;
}

Offer offer_rv1(std::span<const std::string> before, const std::string& typed) {
  Offer offer{.typed = typed, .files = before.size() > 1};
  if (offer.files) return offer;
  for (const rv1::Operation& operation : rv1::operations()) {
    offer.candidates.push_back({command_name(operation)});
  }
  return offer;
}

Offer find_offer(std::span<const std::string> before, const std::string& typed) {
  if (!before.empty() && before.front() == "rv1") return offer_rv1(before, typed);
  if (std::ranges::count(before, "--") > 0) return {};
  const auto [command, arguments] = parse_unfinished_line(before);

  Offer offer{.typed = typed};
  for (const Flag& flag : command ? command->flags : global_flags()) {
    const std::string name = "--" + flag.name;
    if (typed.starts_with(name + "=")) {
      return offer_values(flag, typed.substr(name.size() + 1), arguments);
    }
    const bool awaits_value =
        !flag.placeholder.empty() && !before.empty() &&
        (before.back() == name || before.back() == std::string{'-', flag.letter});
    if (awaits_value) return offer_values(flag, typed, arguments);
    if (typed.starts_with('-')) offer.candidates.push_back({name, flag.help});
  }
  if (typed.starts_with('-')) return offer;
  if (command) {
    const bool has_room = arguments.operands.size() < command->operands.most;
    return has_room ? offer_for(command->operands.subject, typed, arguments) : offer;
  }
  for (const Command& each : commands()) offer.candidates.push_back({each.name, each.summary});
  offer.candidates.push_back({"rv1", "Computes with Flux resource sets, offline"});
  return offer;
}

}  // namespace

void print_completions(std::span<const std::string> words) {
  Offer offer;
  try {
    offer = words.empty() ? find_offer({}, "")
                          : find_offer(words.first(words.size() - 1), words.back());
  } catch (const std::exception&) {
    offer = {};  // An error would land in the middle of the line being typed.
  }
  const Palette plain;
  for (const auto& [word, description] : offer.candidates) {
    if (!word.starts_with(offer.typed)) continue;
    std::cout << plain.paint(word) << (description.empty() ? "" : "\t") << plain.paint(description)
              << '\n';
  }
  std::cout << (offer.files ? kOfferFiles : kOfferNoFiles) << '\n';
}

}  // namespace taskworker::cli
