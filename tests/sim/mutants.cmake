# The simulator with one safeguard taken out of the controller. Each test passes only if a random
# history breaks a safety promise. The copy is linked ahead of the library, which is then not asked
# for the original.
function(mutant safeguard source original replacement)
  set(name mutant_${safeguard})
  set(edit "${CMAKE_CURRENT_BINARY_DIR}/${name}.cmake")
  file(CONFIGURE OUTPUT "${edit}" @ONLY
       CONTENT "set(original [=[@original@]=])\nset(replacement [=[@replacement@]=])\n")
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}/${source}" "-DEDIT=${edit}"
            -DOUTPUT=${name}.cpp -P "${CMAKE_CURRENT_SOURCE_DIR}/mutate.cmake"
    DEPENDS "${PROJECT_SOURCE_DIR}/${source}" "${edit}" mutate.cmake
    VERBATIM)
  string(REGEX REPLACE "/.*" "" top "${source}")
  set_source_files_properties("${PROJECT_SOURCE_DIR}/${source}" DIRECTORY "${PROJECT_SOURCE_DIR}/${top}"
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE sim_main sim_model)
  target_compile_options(${name} PRIVATE -O0 -w)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME ${name} COMMAND ${name} --expect-violation --histories 20000)
  set_tests_properties(${name} PROPERTIES LABELS "mutant;unsanitized" TIMEOUT 600)
endfunction()

mutant(gate core/lifecycle/worker_state.cpp
  "if (pod.deletion || state.desired == DesiredState::Pending)"
  "if (pod.gated && state.desired == DesiredState::Pending) return WorkerStep::LiftGate; if (pod.deletion || state.desired == DesiredState::Pending)")
mutant(term_fence controller/reconcile/task_reconciler.cpp "uses_.election.confirm(" "const_cast<kube::Loop&>(uses_.loop).after({}, ")

mutant(terminal core/settlement/settlement.cpp "pod.terminal && sandbox_gone" "sandbox_gone")
mutant(sandbox core/settlement/settlement.cpp "&& sandbox_gone" "")
mutant(none_running core/settlement/settlement.cpp "&& none_running" "")
mutant(one_terminated core/settlement/settlement.cpp "&& one_terminated" "")
mutant(unbound core/settlement/settlement.cpp "pod.node.empty() && pod.deletion" "pod.deletion.has_value()")
mutant(deleting core/settlement/settlement.cpp "pod.node.empty() && pod.deletion" "pod.node.empty() && !pod.gated")
mutant(live_reading core/settlement/settlement.cpp "&& reported_first_hand(worker)" "&& !worker.node_replaced")
mutant(same_machine core/settlement/worker.cpp "node_replaced = true" "")
mutant(reboot_baseline core/settlement/worker.cpp "last_boot = node->machine" "last_boot = assignment.machine")

mutant(hold_on_lost_reply core/admission/holds.cpp
  "if (state.discharged && grant.load == Resources{})"
  "if ((state.discharged && grant.load == Resources{}) || (state.desired == DesiredState::Pending && worker.pod && worker.pod->gated))")
mutant(owner_turn core/scheduler/owner_queues.cpp "ledger.holder_of(lock, task.ref.uid)" "nullptr")
mutant(owner_order core/scheduler/owner_queues.cpp "own != line->begin()" "false")
mutant(tombstone core/lifecycle/worker_state.cpp "return WorkerStep::WriteTombstone" "")

mutant(reservation_fence controller/reconcile/task_reconciler.cpp "return uses_.election.confirm("
  "if (task.spec->reserving) return const_cast<kube::Loop&>(uses_.loop).after({}, [reply] { reply(Done{}); }); return uses_.election.confirm(")
mutant(reservation_hold core/admission/holds.cpp "reservation && count == 0" "false")
mutant(binding_change core/capacity/host.cpp "draining = true" "")
mutant(held_by_name core/capacity/host.cpp "| ids_now(grant, inventory)" "")
mutant(stored_rank core/capacity/ranks.cpp "(own && *own == *rank)" "own")

mutant(interrupted core/lifecycle/outcome.cpp "*attempt.finished_at < attempt.stop->at" "true")
mutant(deadline core/lifecycle/interruption.cpp "*due <= finished_at" "false")
mutant(passing_refusal core/model/refusal.cpp "now - refusals.since >= kLongestDenial" "true")
mutant(offer_patience controller/reconcile/task_reconciler.cpp "!requeue.reached(*due)" "true")
mutant(counted_pod core/settlement/settlement.cpp "verdict.counted = !worker.pod->terminal;" "")
mutant(own_priority core/scheduler/queue.cpp "!tenant.empty() && priority != kFirst" "false")

mutant(whole_gang core/lifecycle/launch.cpp "if (creating->offers.empty()) state_" "state_")
mutant(rendezvous core/lifecycle/worker_state.cpp "&& !state.rendezvous" "&& false")
mutant(namespace_limit core/scheduler/queue.cpp "held.gpus + needs.all_gpus() <=" "needs.all_gpus() <=")
mutant(refused_at_once core/settlement/worker.cpp "follow_arrival(*this, snapshot, now);"
  "turned_away = snapshot.rejection.has_value();")

mutant(agents_word core/settlement/settlement.cpp "worker.report->proven &&" "")
mutant(pod_after_proof core/settlement/settlement.cpp "return worker.report && worker.report->proven"
  "const_cast<Worker&>(worker).read_since_proof = true; return worker.report && worker.report->proven")
mutant(open_permit core/settlement/permit.cpp "seen.has_processes)) return PermitStep::StopSandbox"
  "seen.has_processes)) return PermitStep::CheckGpus")
mutant(seal_at_boot core/settlement/permit.cpp "boot != boot_id" "false")
mutant(veto core/settlement/permit.cpp "if (pod == start.pod) continue;" "continue;")

mutant(victim_settles core/scheduler/preemption.cpp
  "if (plan.victims.empty() && total.evicts && !total.waits)"
  "if (plan.victims.empty()) plan.grants.push_back(grant_on(*host, room_.after(*host, {}, true), needs_)); if (false)")
mutant(victim_helps core/scheduler/preemption.cpp "|| misfit(host, needs_) != Misfit::None" "")
mutant(victim_agreed core/admission/holds.cpp "task->spec->preemptible &&" "")
mutant(victim_for_good core/scheduler/preemption.cpp "< held * (share_ ? share_->weight : 1)" "> 0")
