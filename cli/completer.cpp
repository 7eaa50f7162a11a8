#include "cli/completer.hpp"

#include <algorithm>
#include <exception>
#include <iostream>
#include <sstream>
#include <vector>

#include "cli/cluster/sources.hpp"
#include "cli/commands/rv1.hpp"
#include "cli/options.hpp"
#include "cli/output/terminal.hpp"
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

// An unfinished line may stop CLI11 before it has filled any variable.
std::string given(const CLI::App& app, const std::string& flag) {
  const CLI::Option* option = app.get_option_no_throw(flag);
  if (!option || option->empty()) return app.get_parent() ? given(*app.get_parent(), flag) : "";
  const std::string& value = option->results().back();
  return value.substr(value.starts_with('=') ? 1 : 0);
}

std::vector<Offer::Candidate> objects_of(const std::string& placeholder, const CLI::App& app) {
  Session session({.kubeconfig = given(app, "--kubeconfig"),
                   .context = given(app, "--context"),
                   .request_timeout = std::chrono::seconds(3),  // Somebody's Tab key is waiting.
                   .ns = given(app, "--namespace")});
  const kube::Path path = placeholder == "TASK" ? task_path(session.ns())
                          : placeholder == "NS" ? kube::Path{"v1", "namespaces"}
                                                : all_inventories().collection.path;
  const auto candidate = [](const Json& object) {
    return Offer::Candidate{api::ref_of(object).name,
                            api::as_text(api::member(object, "status", "phase"))};
  };
  return list<Offer::Candidate>(session, {{path}, candidate});
}

Offer offer_values(const CLI::App& app, const CLI::Option& option, std::string typed) {
  const std::string placeholder = placeholder_of(option);
  Offer offer{.typed = std::move(typed), .files = placeholder == "FILE"};
  const auto add_all = [&](const auto& words) {
    for (const auto& word : words) offer.candidates.push_back({std::string(word)});
  };
  if (placeholder == "CONDITION") {
    add_all(kNames<Condition::Type>);
  } else if (placeholder == "CONTEXT") {
    add_all(kube::context_names({given(app, "--kubeconfig")}));
  } else if (placeholder == "NS" || placeholder == "NODE" || placeholder == "TASK") {
    offer.candidates = objects_of(placeholder, app);
  } else if (std::ranges::any_of(placeholder, [](char c) { return c >= 'a' && c <= 'z'; })) {
    std::istringstream choices(placeholder);
    for (std::string word; std::getline(choices, word, '|');) offer.candidates.push_back({word});
  }
  // Whatever prefix was typed, such as tw/, stays.
  const std::string prefix = offer.typed.substr(0, offer.typed.find('/') + 1);
  if (placeholder == "TASK") {
    for (Offer::Candidate& each : offer.candidates) each.word.insert(0, prefix);
  }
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

Offer find_offer(const CLI::App& app, std::span<const std::string> before,
                 const std::string& typed) {
  if (!before.empty() && before.front() == "rv1") return offer_rv1(before, typed);
  if (std::ranges::count(before, "--") > 0) return {};

  Offer offer{.typed = typed};
  const CLI::Option* operand = nullptr;
  for (const CLI::Option* option : app.get_options()) {
    const std::string name = option->get_name();
    if (option->get_positional()) {
      if (option->empty() || option->get_allow_extra_args()) operand = option;
    } else if (typed.starts_with(name + "=")) {
      return offer_values(app, *option, typed.substr(name.size() + 1));
    } else if (!placeholder_of(*option).empty() && !before.empty() &&
               option->check_name(before.back())) {
      return offer_values(app, *option, typed);
    } else if (typed.starts_with('-')) {
      offer.candidates.push_back({name, option->get_description()});
    }
  }
  if (typed.starts_with('-')) return offer;
  if (operand) return offer_values(app, *operand, typed);
  for (const CLI::App* each : app.get_subcommands(nullptr)) {
    offer.candidates.push_back({each->get_name(), each->get_description()});
  }
  return offer;
}

}  // namespace

void print_completions(const CLI::App& app, std::span<const std::string> before,
                       const std::string& typed) {
  Offer offer;
  try {
    offer = find_offer(app, before, typed);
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
