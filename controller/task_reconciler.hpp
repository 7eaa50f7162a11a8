#pragma once

#include "controller/admission.hpp"
#include "controller/context.hpp"

namespace taskworker {

// Gathers one task's situation, asks the lifecycle for the next step, and makes that request.
class TaskReconciler {
 public:
  TaskReconciler(const Context& context, Admission& admission)
      : context_(context), admission_(admission) {}

  // Its workers must be up to date.
  void look_at(const Uid& uid);

 private:
  [[nodiscard]] Situation gather(const TaskRecord& record) const;
  void perform(const TaskRecord& record, Decision decision);

  void guard(const Task& task, Agenda::Lane lane);
  void check_template(const Task& task);
  void create_pod(const Task& task, const Assignment& offer);
  void find_pod(const Task& task, Launch::Search sought);
  void confirm_leadership(const Task& task, const std::set<Uid>& pods);
  void write_status(const Task& task, const TaskStatus& status);
  void discard_state(const Task& task);
  void release(const Task& task);
  void remove(const Task& task);

  // Makes a request, and passes its value and the task's record to `then` if it succeeds.
  template <class T, class Start, class Then>
  void request(const Task& task, Agenda::Lane lane, Start start, Then then);

  const Context& context_;
  Admission& admission_;
};

}  // namespace taskworker
