#include <fmt/core.h>

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/follower.hpp"
#include "cli/cluster/narrator.hpp"
#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/commands/task_flags.hpp"
#include "cli/files/check.hpp"
#include "cli/input.hpp"
#include "cli/output/structured.hpp"
#include "cli/views/outcome.hpp"

namespace taskworker::cli {
namespace {

struct RunFlags {
  Json spec;
  std::string file;
  bool remove = false;
  bool detach = false;
  bool quiet = false;
  bool dry_run = false;
};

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

Json manifest_from_file(const std::string& path, const Arguments& arguments) {
  if (!arguments.names.empty() || !arguments.program.empty()) {
    throw UsageError("a name or a command cannot go with -f; set it in the file");
  }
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
  if (arguments.ns.empty()) return own;
  throw UsageError(fmt::format("the file is for namespace {}; drop -n, or change the file", own));
}

// Follows a task to its end. The first interrupt cancels it, and the second leaves it.
int attend(Session& session, const Json& created, const Interrupts& interrupts, const Shell& shell,
           const RunFlags& flags) {
  const Ref ref = api::ref_of(created);
  const TaskWatch watch(session, created);
  Narrator narrator(session, watch, shell);
  LogFollower logs(session, watch, {});
  const auto follow_until_interrupt = [&](int count) {
    bool over = false;
    session.wait_until([&] {
      if (!flags.quiet) narrator.update();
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
  if (!flags.quiet || status.phase != Phase::Succeeded) note(describe_outcome(watch.task()));
  if (flags.remove && !watch.gone()) session.remove(task_path(ref.ns, ref.name), ref.uid);
  std::cout.clear();  // A reader that left early, as `head` does, does not make the worker fail.
  const bool stopped_by_us = interrupts.count() > 0 && status.phase == Phase::Cancelled;
  return stopped_by_us ? interrupts.exit_status() : exit_status_of(status);
}

int run_task(const Arguments& arguments, const RunFlags& flags) {
  const bool detach = flags.detach;
  if (detach && flags.remove) throw UsageError("--rm cannot go with --detach; use --ttl");
  if (!arguments.output.empty() && !detach && !flags.dry_run) {
    throw UsageError("-o needs --detach or --dry-run, as the output is otherwise the worker's");
  }
  Json manifest = flags.file.empty() ? manifest_around(flags.spec, arguments)
                                     : manifest_from_file(flags.file, arguments);
  if (flags.dry_run) {
    if (const std::string& ns = arguments.ns; !ns.empty()) {
      manifest["metadata"].emplace("namespace", checked_namespace(ns, "--namespace"));
    }
    print_structured(manifest, arguments.output.empty() ? "yaml" : arguments.output);
    return kSuccess;
  }

  Session session(arguments);
  const Interrupts interrupts(session);  // From before the task exists, so that none is lost.
  const Json created =
      session.create(task_path(namespace_for(manifest, session, arguments)), manifest);
  const Ref ref = api::ref_of(created);
  if (detach && !arguments.output.empty()) {
    print_structured(created, arguments.output);
  } else if (detach) {
    std::cout << "taskworker/" << ref.name << '\n';
  }
  if (detach) return kSuccess;

  if (!flags.quiet) note(fmt::format("taskworker/{} created", ref.name));
  try {
    return attend(session, created, interrupts, Shell(arguments), flags);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}. Its worker may still run: {}", error.what(),
                                         Shell(arguments).on_task("why", ref)));
  }
}

}  // namespace

Action declare_run(CLI::App& app, Arguments& arguments) {
  app.footer(
      "It returns once the worker's processes are proven gone. Ctrl-C cancels the task.\n"
      "The exit status is 125 if the task failed with no exit code of a worker to show.\n\n"
      "  kubectl taskworker run --gpus 2 --image example.org/trainer:1 -- python train.py");
  const auto flags = std::make_shared<RunFlags>();
  add_task_names(app, arguments, Names::One);
  add_task_flags(app, flags->spec);
  app.add_option("-f,--filename", flags->file, "A TaskWorker, in place of the task's flags")
      ->type_name("FILE");
  app.add_flag("--rm", flags->remove, "Deletes the task once it has settled");
  app.add_flag("-d,--detach", flags->detach, "Prints the task's name, and does not wait");
  app.add_flag("-q,--quiet", flags->quiet, "Says nothing of its own, unless the task fails");
  app.add_flag("--dry-run", flags->dry_run, "Prints the manifest, and creates nothing")
      ->transform([](const std::string& value) { return value == "client" ? "true" : value; })
      ->transform(one_of({"client", "true", "false"}));
  add_namespace(app, arguments);
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&app, &arguments, flags] {
    for (const CLI::Option* option : app.parse_order()) {
      if (flags->file.empty() || option->get_group() != kTaskFlags) continue;
      throw UsageError(option->get_name() + " cannot go with -f; set it in the file");
    }
    return run_task(arguments, *flags);
  };
}

}  // namespace taskworker::cli
