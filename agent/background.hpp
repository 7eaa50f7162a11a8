#pragma once

#include <exception>
#include <memory>
#include <thread>
#include <utility>

#include "kube/loop.hpp"
#include "kube/result.hpp"

namespace taskworker::agent {

// Runs a call that may block on a thread of its own, and gives its value or its exception to
// `reply` on the loop. Destroying the handle drops the reply. What `call` uses must last until the
// exit.
template <class T, class Call>
kube::Handle in_background(kube::Loop& loop, Call call, kube::Reply<T> reply) {
  auto wanted = std::make_shared<kube::Reply<T>>(std::move(reply));
  std::thread([&loop, call = std::move(call), wanted = std::weak_ptr(wanted)] {
    kube::Result<T> result = kube::Error{};
    try {
      result = call();
    } catch (const std::exception& error) {
      result = kube::Error{0, "", error.what()};
    }
    loop.post([wanted, result = std::move(result)] {
      if (const auto answer = wanted.lock()) (*answer)(result);
    });
  }).detach();
  return kube::Handle([wanted]() mutable { wanted.reset(); });
}

}  // namespace taskworker::agent
