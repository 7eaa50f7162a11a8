#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/table.hpp"
#include "cli/views/advice.hpp"
#include "cli/views/story.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

struct Account {
  Ref task;
  Phase phase;
  Explanation why;
  std::vector<Moment> timeline;
  Advice advice;
};

std::optional<HelmRelease> release_of(const Json& deployment) {
  const Json& annotations = api::member(deployment, "metadata", "annotations");
  HelmRelease release{api::as_text(api::member(annotations, "meta.helm.sh/release-name")),
                      api::as_text(api::member(annotations, "meta.helm.sh/release-namespace"))};
  return release.name.empty() ? std::nullopt : std::optional(release);
}

Vicinity look_around(Session& session, const Task& task) {
  Vicinity vicinity;
  const std::string& reason = task.status.why.reason;
  if (task.status.phase != Phase::Queued) return vicinity;
  if (reason == Reason::Paused) {
    const auto releases = list_if_allowed<HelmRelease>(
        session, {{{"apps/v1", "deployments"}, "app.kubernetes.io/name=taskworker"}, release_of});
    if (releases && releases->size() == 1) vicinity.release = releases->front();
    return vicinity;
  }
  std::optional<Survey> survey;
  if (competes_for_gpus(task)) survey = survey_if_allowed(session, "");
  if (!survey) survey = survey_if_allowed(session, task.ref.ns);
  if (survey) vicinity.survey = *std::move(survey);
  return vicinity;
}

Account account_for(Session& session, const std::string& name, const Shell& shell) {
  if (const std::optional<Task> task = find_task(session, name)) {
    return {task->ref, task->status.phase, task->status.why, story_of(*task),
            advise(*task, look_around(session, *task), shell)};
  }
  auto orphans = find_holders(survey_if_allowed(session, session.ns()).value_or(Survey()));
  std::erase_if(orphans, [&](const Holder& holder) { return holder.task.name != name; });
  if (orphans.empty()) throw no_such_task(session.ns(), name);
  const Holder& first = orphans.front();
  return {.task = first.task,
          .phase = first.phase,
          .why = {first.reason, "The TaskWorker is gone, but its worker has not settled."},
          .advice = advise_on_orphans(orphans, shell)};
}

Json encode_account(const Account& account) {
  Json timeline = Json::array();
  for (const auto& [at, what] : account.timeline) {
    timeline.push_back({{"at", format_instant(at)}, {"what", what}});
  }
  Json remedies = Json::array();
  for (const auto& [text, command] : account.advice.remedies) {
    remedies.push_back({{"advice", text}, {"command", command}});
  }
  const auto& tenant = account.advice.tenant;
  return {{"share", tenant ? encode_tenant(*tenant) : Json()},
          {"namespace", account.task.ns},
          {"name", account.task.name},
          {"phase", name_of(account.phase)},
          {"reason", account.why.reason},
          {"message", account.why.message},
          {"timeline", std::move(timeline)},
          {"waitsFor", account.advice.waits_for},
          {"remedies", std::move(remedies)}};
}

void print_account(const Account& account, Time now) {
  const Palette palette = Palette::for_output();
  const auto heading = [&](bool any, const char* text) {
    if (any) std::cout << '\n' << palette.paint(text, Style::Bold) << '\n';
  };
  const std::string_view phase = name_of(account.phase);
  const auto& [reason, message] = account.why;
  std::cout << palette.paint(account.task.path() + " is ")
            << palette.paint(phase, style_of(account.phase))
            << palette.paint(reason.empty() || reason == phase ? "." : " (" + reason + ").")
            << '\n';
  if (!message.empty()) std::cout << palette.paint(message) << '\n';
  if (const auto& tenant = account.advice.tenant) {
    std::cout << palette.paint(describe_tenant(*tenant)) << '\n';
  }

  heading(!account.timeline.empty(), "Timeline");
  Table timeline;
  for (const auto& [at, what] : account.timeline) {
    timeline.add({"  " + format_instant(at), {format_age(now - at) + " ago", Style::Faint}, what});
  }
  timeline.print();

  heading(!account.advice.waits_for.empty(), "It waits for");
  for (const std::string& line : account.advice.waits_for) {
    std::cout << "  " << palette.paint(line) << '\n';
  }
  heading(!account.advice.remedies.empty(), "What would help");
  for (const auto& [text, command] : account.advice.remedies) {
    std::cout << "  " << palette.paint(text) << ":\n    " << palette.paint(command, Style::Busy)
              << '\n';
  }
}

int explain_task(const Arguments& arguments) {
  const std::string& name = arguments.names.front();
  Session session(arguments);
  const Account account = account_for(session, name, Shell(arguments));
  if (!arguments.output.empty()) {
    print_structured(encode_account(account), arguments.output);
  } else {
    print_account(account, session.now());
  }
  return kSuccess;
}

}  // namespace

Action declare_why(CLI::App& app, Arguments& arguments) {
  add_task_names(app, arguments, Names::One)->required();
  add_namespace(app, arguments);
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&arguments] { return explain_task(arguments); };
}

}  // namespace taskworker::cli
