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
  get_filename_component(folder "${PROJECT_SOURCE_DIR}/${source}" DIRECTORY)
  set_source_files_properties("${PROJECT_SOURCE_DIR}/${source}" DIRECTORY "${folder}"
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE sim_main sim_model)
  target_compile_options(${name} PRIVATE -O0 -w)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME ${name} COMMAND ${name} --expect-violation --histories 20000)
  set_tests_properties(${name} PROPERTIES LABELS "mutant;unsanitized" TIMEOUT 600)
endfunction()

mutant(gate core/custody.cpp
  "if (pod.deletion || custody.claim == Claim::Pending)"
  "if (pod.gated && custody.claim == Claim::Pending) return WorkerStep::LiftGate; if (pod.deletion || custody.claim == Claim::Pending)")
mutant(term_fence controller/task_reconciler.cpp "election.confirm(" "loop.after({}, ")

mutant(terminal core/settlement.cpp "pod.terminal && sandbox_gone" "sandbox_gone")
mutant(sandbox core/settlement.cpp "&& sandbox_gone" "")
mutant(none_running core/settlement.cpp "&& none_running" "")
mutant(one_terminated core/settlement.cpp "&& one_terminated" "")
mutant(unbound core/settlement.cpp "pod.node.empty() && pod.deletion" "pod.deletion.has_value()")
mutant(deleting core/settlement.cpp "pod.node.empty() && pod.deletion" "pod.node.empty() && !pod.gated")
mutant(live_reading core/settlement.cpp "&& reported_first_hand(worker)" "&& !worker.node_replaced")
mutant(same_machine core/worker.cpp "node_replaced = true" "")
mutant(reboot_baseline core/worker.cpp "last_boot = node->machine" "last_boot = assignment.machine")

mutant(hold_on_lost_reply controller/worker_reconciler.cpp
  "if (custody.discharged) return admission_"
  "if (custody.discharged || (custody.claim == Claim::Pending && custody.worker.pod && custody.worker.pod->gated)) return admission_")
mutant(owner_turn core/turns.cpp "ledger.holder_of(turn, task.ref.uid)" "nullptr")
mutant(owner_order core/turns.cpp "own != line->begin()" "false")
mutant(tombstone core/custody.cpp "return WorkerStep::WriteTombstone" "")

mutant(reservation_fence controller/task_reconciler.cpp "return context_.election.confirm("
  "if (context_.records.tasks.at(task.ref.uid).launch.reserving) return context_.loop.after({}, [reply] { reply(Done{}); }); return context_.election.confirm(")
mutant(reservation_hold controller/admission.cpp "reservation && count == 0" "false")
mutant(binding_change core/host.cpp "draining = true" "")
mutant(held_by_name core/host.cpp "| ids_now(grant, inventory)" "")
mutant(stored_rank core/fleet.cpp "if (!rank ||" "if (true ||")

mutant(interrupted core/outcome.cpp "*attempt.finished_at < attempt.stop->at" "true")
mutant(deadline core/interruption.cpp "*due <= finished_at" "false")
mutant(passing_refusal core/refusal.cpp "&& now - since >= kLongestDenial" "")
mutant(offer_patience controller/admission.cpp "&& alarm.reached(record.offer_due)" "&& false")
mutant(counted_pod core/settlement.cpp "verdict.counted = !worker.pod->terminal;" "")
mutant(own_priority core/queue.cpp "!tenant.empty() && priority != kFirst" "false")

mutant(whole_gang core/attempt_status.cpp "&& whole" "")
mutant(rendezvous core/custody.cpp "&& !custody.rendezvous" "&& false")
mutant(namespace_limit core/queue.cpp "held.gpus + needs.all_gpus() <=" "needs.all_gpus() <=")
