#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/terminal.hpp"

namespace taskworker::cli {
namespace {

// Records are copied, not decoded, so that an export also has what a later controller adds.
Json task_evidence(const Json& task) {
  const Json& status = api::member(task, "status");
  const auto attempts = api::elements(api::member(status, "attempts"));
  return {{"namespace", api::member(task, "metadata", "namespace")},
          {"name", api::member(task, "metadata", "name")},
          {"uid", api::member(task, "metadata", "uid")},
          {"createdAt", api::member(task, "metadata", "creationTimestamp")},
          {"owner", api::member(task, "spec", "owner")},
          {"receipt", api::member(task, "spec", "receipt")},
          {"phase", api::member(status, "phase")},
          {"reason", api::member(status, "reason")},
          {"specHash", api::member(status, "specHash")},
          {"finishedAt", api::member(status, "finishedAt")},
          {"attempts", Json::array_t(attempts.begin(), attempts.end())}};
}

Json record_evidence(const Json& object) {
  return {{"name", api::member(object, "metadata", "name")},
          {"uid", api::member(object, "metadata", "uid")},
          {"createdAt", api::member(object, "metadata", "creationTimestamp")},
          {"spec", api::member(object, "spec")},
          {"status", api::member(object, "status")}};
}

// Null if the user may not list them, which must not pass for there being none.
template <class Wanted>
Json cluster_records(Session& session, const kube::Collection& collection, Wanted wanted) {
  auto records = list_if_allowed<Json>(session, {collection, record_evidence});
  if (!records) {
    note(fmt::format("Warning: you may not list {}, so they are null.", collection.path.resource));
    return nullptr;
  }
  std::erase_if(*records, [&](const Json& record) { return !wanted(record); });
  return *records;
}

int export_evidence(const Arguments& arguments) {
  const std::vector<std::string>& names = arguments.names;
  if (!names.empty() && arguments.all_namespaces) {
    throw UsageError("a name cannot go with -A; give its namespace with -n");
  }
  Session session(arguments);
  const std::string scope = session.scope();
  std::set<std::string> unmatched(names.begin(), names.end());
  const auto selected = [&](const std::string& ns, const std::string& name) {
    if (!scope.empty() && ns != scope) return false;
    unmatched.erase(name);
    return names.empty() || std::ranges::count(names, name) > 0;
  };

  std::vector<Json> tasks = list<Json>(session, {{task_path(scope)}, task_evidence});
  std::erase_if(tasks, [&](const Json& task) {
    return !selected(api::as_text(task["namespace"]), api::as_text(task["name"]));
  });
  std::set<std::string> attempts;
  for (const Json& task : tasks) {
    for (const Json& attempt : task["attempts"]) {
      attempts.insert(api::as_text(api::member(attempt, "podUID")));
    }
  }
  // Both of these outlive their TaskWorker.
  const Json attestations =
      cluster_records(session, all_attestations().collection, [&](const Json& record) {
        const std::string& path = api::as_text(api::member(record, "status", "task"));
        const std::size_t slash = path.find('/');
        return selected(path.substr(0, slash), path.substr(slash + 1)) ||
               attempts.contains(api::as_text(api::member(record, "spec", "attemptUID")));
      });
  const Json tombstones =
      cluster_records(session, all_tombstones("").collection, [&](const Json& record) {
        return selected(api::as_text(api::member(record, "spec", "pod", "namespace")),
                        api::as_text(api::member(record, "spec", "assignment", "task", "name")));
      });
  if (!unmatched.empty()) throw no_such_task(scope, *unmatched.begin());

  print_structured({{"exportedAt", format_instant(session.now())},
                    {"tasks", tasks},
                    {"attestations", attestations},
                    {"tombstones", tombstones}},
                   arguments.output);
  return kSuccess;
}

}  // namespace

Action declare_evidence(CLI::App& app, Arguments& arguments) {
  app.footer("The export holds no pod template and no log.");
  add_task_names(app, arguments, Names::Many);
  add_scope(app, arguments);
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&arguments] { return export_evidence(arguments); };
}

}  // namespace taskworker::cli
