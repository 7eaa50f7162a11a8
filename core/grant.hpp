#pragma once

#include <string>

#include "core/basics.hpp"
#include "core/load.hpp"
#include "core/node.hpp"
#include "core/rv1/idset.hpp"

namespace taskworker {

// What one worker may use.
struct Grant {
  std::string node;
  rv1::Id rank = 0;
  rv1::IdSet gpus;
  rv1::IdSet cores;
  Load load;

  bool operator==(const Grant&) const = default;
};

// Who a pod works for and what it holds. The pod carries this in its metadata, so its hold can be
// rebuilt when its TaskWorker is gone.
struct Assignment {
  Ref task;
  int attempt = 0;  // From 1.
  std::string owner;
  Grant grant;
  Machine machine;

  bool operator==(const Assignment&) const = default;
};

}  // namespace taskworker
