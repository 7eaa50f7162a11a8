#pragma once

#include "controller/admission.hpp"
#include "controller/context.hpp"

namespace taskworker {

// Judges one worker, keeps its hold in the ledger, and makes the requests that concern its pod.
class WorkerReconciler {
 public:
  WorkerReconciler(const Context& context, Admission& admission)
      : context_(context), admission_(admission) {}

  void look_at(const Uid& uid);

 private:
  void attach_attestation(Worker& worker) const;
  void assess(WorkerRecord& record, const Node* node, Alarm& alarm) const;
  void arrange_rendezvous(WorkerRecord& record);
  void update_hold(const WorkerRecord& record);
  void perform(const WorkerRecord& record);

  void lift_gate(const Custody& custody);
  void halt(const Worker& worker);
  void read_pod(const Worker& worker);
  void read_node(const Worker& worker);
  void read_task(const Worker& worker);
  void confirm_leadership(const Worker& worker, WorkerStep step);
  void create_device_claim(const Worker& worker);
  void delete_device_claim(const Worker& worker);
  void write_tombstone(const Custody& custody);
  void delete_tombstone(const Custody& custody);
  void attest(const Worker& worker);

  template <class Start>
  void change_pod(const Worker& worker, Start start);

  // Makes a request. `finish` gets the worker's record and the value, or nullopt for "not found".
  template <class T, class Start, class Finish>
  void request(const Worker& worker, Start start, Finish finish);

  const Context& context_;
  Admission& admission_;
};

}  // namespace taskworker
