#include <fmt/core.h>

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/follower.hpp"
#include "cli/cluster/narrator.hpp"
#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/files/check.hpp"
#include "cli/input.hpp"
#include "cli/output/structured.hpp"
#include "cli/views/outcome.hpp"
#include "cli/views/run_manifest.hpp"

namespace taskworker::cli {
namespace {

constexpr int kSignalled = 128;

// SIGINT and SIGTERM. A hang-up is left alone, so that a lost terminal does not cancel a task.
class Interrupts {
 public:
  explicit Interrupts(Session& session)
      : on_interrupt_(listen(session, SIGINT)), on_terminate_(listen(session, SIGTERM)) {}
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int exit_status() const { return kSignalled + signal_; }

 private:
  kube::Handle listen(Session& session, int signal) {
    return session.loop().on_signal(signal, [this, &session, signal] {
      ++count_;
      signal_ = signal;
      session.wake();
    });
  }

  int count_ = 0;
  int signal_ = 0;
  kube::Handle on_interrupt_;
  kube::Handle on_terminate_;
};

Json manifest_from_file(const Arguments& arguments) {
  for (const Flag& flag : task_flags()) {
    if (!arguments.given(flag.name)) continue;
    throw UsageError(fmt::format("--{} cannot go with -f; set it in the file", flag.name));
  }
  if (!arguments.operands.empty() || !arguments.program.empty()) {
    throw UsageError("a name or a command cannot go with -f; set it in the file");
  }
  const std::string path = arguments.text("filename");
  // What depends on the controller's settings is for the controller to judge.
  const CheckReport report = check_file(read_bytes(path, kMaxDocumentBytes), {}, path);
  if (report.tasks.size() == 1 && report.objects == 1) return report.tasks.front().to_json();
  for (const Finding& finding : report.findings) note(finding.str(input_name(path)));
  throw std::runtime_error(input_name(path) + " must hold one valid TaskWorker and nothing else");
}

std::string namespace_for(const Json& manifest, const Session& session,
                          const Arguments& arguments) {
  const std::string& own = api::as_text(api::member(manifest, "metadata", "namespace"));
  if (own.empty() || own == session.ns()) return session.ns();
  if (arguments.text("namespace").empty()) return own;
  throw UsageError(fmt::format("the file is for namespace {}; drop -n, or change the file", own));
}

// Follows a task to its end. The first interrupt cancels it, and the second leaves it.
int attend(Session& session, const Json& created, const Interrupts& interrupts,
           const Arguments& arguments) {
  const Shell shell(arguments);
  const bool quiet = arguments.enabled("quiet");
  const Ref ref = api::ref_of(created);
  const TaskWatch watch(session, created);
  Narrator narrator(session, watch, shell);
  LogFollower logs(session, watch, {});
  const auto follow_until_interrupt = [&](int count) {
    bool over = false;
    session.wait_until([&] {
      if (!quiet) narrator.update();
      over = logs.advance();
      return over || interrupts.count() >= count;
    });
    return over;
  };

  if (!follow_until_interrupt(1)) {
    note("Cancelling, and waiting for proof that the worker is gone. Interrupt again to leave.");
    session.patch(task_path(ref.ns, ref.name), cancel_patch(ref));
    if (!follow_until_interrupt(2)) {
      note("It is cancelled, and will settle without us: " + shell.on_task("why", ref));
      return interrupts.exit_status();
    }
  }
  const TaskStatus& status = watch.task().status;
  if (!quiet || status.phase != Phase::Succeeded) note(describe_outcome(watch.task()));
  if (arguments.enabled("rm") && !watch.gone())
    session.remove(task_path(ref.ns, ref.name), ref.uid);
  std::cout.clear();  // A reader that left early, as `head` does, does not make the worker fail.
  const bool stopped_by_us = interrupts.count() > 0 && status.phase == Phase::Cancelled;
  return stopped_by_us ? interrupts.exit_status() : exit_status_of(status);
}

int run_task(const Arguments& arguments) {
  const bool detach = arguments.enabled("detach");
  if (detach && arguments.enabled("rm"))
    throw UsageError("--rm cannot go with --detach; use --ttl");
  if (arguments.given("output") && !detach && !arguments.enabled("dry-run")) {
    throw UsageError("-o needs --detach or --dry-run, as the output is otherwise the worker's");
  }
  Json manifest =
      arguments.given("filename") ? manifest_from_file(arguments) : manifest_from_flags(arguments);
  if (arguments.enabled("dry-run")) {
    if (const std::string ns = arguments.text("namespace"); !ns.empty()) {
      manifest["metadata"].emplace("namespace", checked_namespace(ns, "--namespace"));
    }
    print_structured(manifest, arguments.given("output") ? arguments.text("output") : "yaml");
    return kSuccess;
  }

  Session session(arguments);
  const Interrupts interrupts(session);  // From before the task exists, so that none is lost.
  const Json created =
      session.create(task_path(namespace_for(manifest, session, arguments)), manifest);
  const Ref ref = api::ref_of(created);
  if (detach && arguments.given("output")) {
    print_structured(created, arguments.text("output"));
  } else if (detach) {
    std::cout << "taskworker/" << ref.name << '\n';
  }
  if (detach) return kSuccess;

  if (!arguments.enabled("quiet")) note(fmt::format("taskworker/{} created", ref.name));
  try {
    return attend(session, created, interrupts, arguments);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}. Its worker may still run: {}", error.what(),
                                         Shell(arguments).on_task("why", ref)));
  }
}

}  // namespace

Command run_command() {
  std::vector<Flag> flags = task_flags();
  flags.insert(flags.end(),
               {{"filename", 'f', "FILE", "A TaskWorker, in place of the above", {}, Subject::File},
                {"rm", 0, "", "Deletes the task once it has settled"},
                {"detach", 'd', "", "Prints the task's name, and does not wait"},
                {"quiet", 'q', "", "Says nothing of its own, unless the task fails"},
                {"dry-run", 0, "", "Prints the manifest, and creates nothing", {"client"}},
                namespace_flag(),
                output_flag()});
  return {.name = "run",
          .summary = "Runs a task, streams its log, and exits with the worker's exit code",
          .details =
              "It returns once the worker's processes are proven gone. Ctrl-C cancels the task.\n"
              "The exit status is 125 if the task failed with no exit code of a worker to show.\n\n"
              "  kubectl taskworker run --gpus 2 --image example.org/trainer:1 -- python train.py",
          .operands = {.synopsis = "[NAME] --image IMAGE [-- COMMAND...]",
                       .most = 1,
                       .then_program = true},
          .flags = with_connection_flags(std::move(flags)),
          .run = run_task,
          .failure_status = kNoExitCode};
}

}  // namespace taskworker::cli
