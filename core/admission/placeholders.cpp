#include "core/admission/placeholders.hpp"

#include <algorithm>
#include <ranges>

#include "core/lifecycle/retries.hpp"
#include "core/scheduler/placeholder_nodes.hpp"
#include "core/scheduler/placement.hpp"

namespace taskworker {
namespace {

constexpr Seconds kWaitBeforeDemand{5};
constexpr Seconds kReview{5};
constexpr Seconds kTimeForVerdict{10};
constexpr Seconds kPauseAfterBinding{10};
constexpr Seconds kPauseForQuota{10};
constexpr Seconds kPauseAfterFailure{30};
constexpr Seconds kPauseBetweenGuesses{30};
constexpr Seconds kLifeOfAnswer{30};
constexpr Seconds kLifeOfLesson{300};
constexpr Seconds kTimeForQuota{3};  // To notice that a pod is gone.
// An autoscaler knows nothing of constraints, and would go on adding nodes that do not meet them.
constexpr int kMostWrongNodes = 3;

// Whether it keeps off a node that it should now try.
bool is_outdated(const PlaceholderOptions& made, const PlaceholderOptions& wanted) {
  return made.question != wanted.question || made.only != wanted.only ||
         !std::ranges::includes(wanted.avoided, made.avoided);
}

const PlaceholderState::Answer* current_answer(const TaskState& state, Time now) {
  const auto& answer = state.placeholder->answer;
  const bool current = answer && answer->attempt == next_attempt(state.task.status) &&
                       now < answer->at + kLifeOfAnswer;
  return current ? &*answer : nullptr;
}

}  // namespace

bool Placeholders::will_ask(TaskState& state, RequeueAt& requeue) {
  const Attempt* refused = refused_by_scheduler(state.task);
  if (!refused || !enter(state, true, requeue)) return false;
  PlaceholderState& own = *state.placeholder;
  if (own.answer && own.answer->attempt == refused->number &&
      own.answer->node == refused->grant.node)
    own.misleading.insert(own.answer->node);
  return true;
}

bool Placeholders::await_answer(TaskState& state, SchedulingSpec& needs, RequeueAt& requeue) {
  if (const auto* answer = current_answer(state, requeue.now())) {
    requeue.reached(answer->at + kLifeOfAnswer);
    needs.selectors.push_back(NodeSelector::only("kube-scheduler's choice", {answer->node}));
    want_none(state);
    return false;
  }
  want(state, confine_placeholder(fleet_, state.needs(), needs, true), requeue);
  return !place(fleet_, needs, {}).empty();
}

void Placeholders::show_demand(TaskState& state, const SchedulingSpec& needs, RequeueAt& requeue) {
  const Task& task = state.task;
  const PlaceholderState* own = state.placeholder.get();
  const bool due = requeue.reached(queued_since(task, task.status) + kWaitBeforeDemand) &&
                   (!own || own->wrong_nodes < kMostWrongNodes);
  if (!due) return drop(task.ref.uid);
  if (!enter(state, false, requeue)) return;
  if (!requeue.reached(state.placeholder->demand_paused_until)) return;
  want(state, demand_of(state.needs(), needs, requeue.now()), requeue);
}

bool Placeholders::forbids_guess(const TaskState& state, Time now) {
  const Attempt* refused = refused_by_scheduler(state.task);
  const PlaceholderState* own = state.placeholder.get();
  return refused && own && own->wanted && own->wanted->question &&
         now < refused->evidence->at + kPauseBetweenGuesses;
}

// Returns whether the task may have a placeholder now.
bool Placeholders::enter(TaskState& state, bool question, RequeueAt& requeue) {
  const Task& task = state.task;
  if (state.placeholder && !requeue.reached(state.placeholder->unusable_until)) {
    drop(task.ref.uid);
    return false;
  }
  const Rank rank{!question, -std::int64_t{task.priority}, CreationOrder::of(task)};
  const auto* known = lookup(entries_, task.ref.uid);
  const bool moves = !known || known->second != rank;
  Line& line = lines_[task.ref.ns];
  if (moves) {
    if (known) line.ranks.erase(known->second);
    line.ranks.insert(rank);
    entries_.insert_or_assign(task.ref.uid, std::pair(task.ref.ns, rank));
    wake_edge_of(line);
  }
  const auto first = line.ranks | std::views::take(kMostInNamespace);
  if (std::ranges::count(first, rank) == 0 || !requeue.reached(line.giving_way_until)) {
    want_none(state);
    return false;
  }
  if (!state.placeholder) state.placeholder = std::make_unique<PlaceholderState>();
  return true;
}

// The last task with a place, and the first with none.
void Placeholders::wake_edge_of(const Line& line) const {
  if (line.ranks.size() < kMostInNamespace) return;
  auto rank = std::next(line.ranks.begin(), kMostInNamespace - 1);
  answered(rank->creation_order.task);
  if (++rank != line.ranks.end()) answered(rank->creation_order.task);
}

// It takes a look at every node, so tasks of one shape share the result for a second.
const PlaceholderOptions& Placeholders::demand_of(const SchedulingSpec& pod,
                                                  const SchedulingSpec& needs, Time now) {
  if (std::exchange(demands_at_, now) != now) demands_.clear();
  const auto [entry, added] = demands_.try_emplace({pod, needs});
  if (added) {
    entry->second = confine_placeholder(fleet_, pod, needs, false);
    if (now < queue_moves_until_) avoid_busy_nodes(fleet_, pod, entry->second);
  }
  return entry->second;
}

void Placeholders::want(TaskState& state, PlaceholderOptions options, RequeueAt& requeue) const {
  state.placeholder->wanted = std::move(options);
  requeue.reached(requeue.now() + kReview);
  changed(state.task.ref.uid);
}

void Placeholders::want_none(TaskState& state) const {
  if (!state.placeholder || !state.placeholder->wanted) return;
  state.placeholder->wanted.reset();
  state.placeholder->refusal.reset();
  changed(state.task.ref.uid);
}

void Placeholders::drop(const Uid& task) {
  const auto removed = entries_.extract(task);
  if (!removed) return;
  Line& line = lines_.at(removed.mapped().first);
  line.ranks.erase(removed.mapped().second);
  wake_edge_of(line);
  if (TaskState* state = lookup(tasks_, removed.key())) want_none(*state);
  changed(removed.key());
}

bool Placeholders::give_way(const std::string& ns, Time now) {
  Line* line = lookup(lines_, ns);
  if (!line) return false;
  for (const Rank& rank : line->ranks | std::views::take(kMostInNamespace)) {
    TaskState* state = lookup(tasks_, rank.creation_order.task);
    if (!state || !state->placeholder || !state->placeholder->wanted) continue;
    line->last_had_one = now;
    line->giving_way_until = now + kPauseForQuota;
    want_none(*state);
    answered(rank.creation_order.task);
  }
  return now <= line->last_had_one + kTimeForQuota;
}

Resources Placeholders::load_in(const std::string& ns) const {
  Resources load;
  const Line* line = lookup(lines_, ns);
  if (!line) return load;
  for (const Rank& rank : line->ranks | std::views::take(kMostInNamespace)) {
    const TaskState* state = lookup(tasks_, rank.creation_order.task);
    if (state && state->placeholder && state->placeholder->made) load += state->needs().load;
  }
  return load;
}

void Placeholders::hear(TaskState& state, const Placeholder& pod, Time now) {
  PlaceholderState& own = *state.placeholder;
  if (pod.node.empty()) {
    if (!pod.unschedulable || own.refusal == pod.unschedulable) return;
    own.refusal = pod.unschedulable;
  } else {
    own.answer = {pod.node, next_attempt(state.task.status), now};
    own.demand_paused_until = now + kPauseAfterBinding;
    const Host* host = lookup(fleet_.hosts(), pod.node);
    if (const Misfit kind = host ? misfit(*host, state.needs()) : Misfit::None;
        kind == Misfit::Constraints || kind == Misfit::GpuMemory || kind == Misfit::Topology ||
        kind == Misfit::Gpus) {
      ++own.wrong_nodes;
    }
    want_none(state);
  }
  answered(state.task.ref.uid);
}

Placeholders::Step Placeholders::next_step(const Uid& task,
                                           std::span<const Placeholder* const> pods,
                                           RequeueAt& requeue) {
  TaskState* state = lookup(tasks_, task);
  PlaceholderState* own = state ? state->placeholder.get() : nullptr;
  const auto is_made = [&](const Placeholder* pod) {
    return own && own->made && own->made->pod == pod->ref;
  };
  if (own && own->made) {
    const auto pod = std::ranges::find_if(pods, is_made);
    if (pod != pods.end() && !(*pod)->node.empty() && !own->made->options.question) {
      queue_moves_until_ = requeue.now() + kLifeOfLesson;
      demands_.clear();
    }
    if (pod != pods.end() && own->wanted) hear(*state, **pod, requeue.now());
    const bool has_verdict = pod != pods.end() && (*pod)->unschedulable;
    // Someone has deleted it, or it waits behind a gate.
    const bool lost = own->wanted && !has_verdict && (pod == pods.end() || own->wanted->question) &&
                      requeue.reached(own->made->at + kTimeForVerdict);
    if (lost) {
      own->unusable_until = requeue.now() + kPauseAfterFailure;
      want_none(*state);
      answered(task);
    }
    if (!own->wanted || is_outdated(own->made->options, *own->wanted)) {
      lines_[state->task.ref.ns].last_had_one = requeue.now();
      return {.remove = std::exchange(own->made, std::nullopt)->pod};
    }
  }
  if (const auto other = std::ranges::find_if_not(pods, is_made); other != pods.end()) {
    return {.remove = (*other)->ref};
  }
  return {.create = own && own->wanted && !own->made};
}

void Placeholders::note_creation(const Uid& task, const std::optional<Ref>& pod,
                                 PlaceholderOptions options, Time now) {
  std::erase_if(lines_, [now](const auto& entry) {
    return entry.second.ranks.empty() && now > entry.second.last_had_one + kPauseForQuota;
  });
  TaskState* state = lookup(tasks_, task);
  if (!state) return;
  if (pod) {
    state->placeholder->made = {*pod, std::move(options), now};
    return;
  }
  state->placeholder->unusable_until = now + kPauseAfterFailure;
  want_none(*state);
  answered(task);
}

}  // namespace taskworker
