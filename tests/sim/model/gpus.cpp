#include "tests/sim/model/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace taskworker::sim {
namespace {

std::string dra_name(std::size_t index) { return fmt::format("gpu-{}", index); }

}  // namespace

Gpus::Gpus(std::string machine, int count, GpuSetup setup)
    : machine_(std::move(machine)),
      setup_(setup),
      socket_at_index_(count),
      working_(rv1::IdSet::range(0, count - 1)) {
  std::iota(socket_at_index_.begin(), socket_at_index_.end(), 0);
}

void Gpus::renumber(Dice& dice) { dice.shuffle(socket_at_index_); }

void Gpus::set_working(rv1::Id socket, bool working) {
  const auto one = rv1::IdSet::range(socket, socket);
  working_ = working ? working_ | one : working_ - one;
}

std::optional<rv1::IdSet> Gpus::sockets(const std::vector<std::string>& names) const {
  rv1::IdSet named;
  for (std::size_t index = 0; index < socket_at_index_.size(); ++index) {
    const rv1::Id socket = socket_at_index_[index];
    for (const std::string& name : {std::to_string(index), uuid(socket), dra_name(index)}) {
      if (working_.contains(socket) && std::ranges::count(names, name) > 0) named.insert(socket);
    }
  }
  return named.size() == names.size() ? std::optional(named) : std::nullopt;
}

rv1::IdSet Gpus::advertised() const { return setup_ == GpuSetup::Dra ? rv1::IdSet() : working_; }

std::vector<PublishedGpu> Gpus::published() const {
  std::vector<PublishedGpu> gpus;
  if (setup_ != GpuSetup::Dra && setup_ != GpuSetup::ByUuid) return gpus;
  for (std::size_t index = 0; index < socket_at_index_.size(); ++index) {
    const rv1::Id socket = socket_at_index_[index];
    if (working_.contains(socket)) gpus.push_back({dra_name(index), uuid(socket)});
  }
  return gpus;
}

std::vector<std::string> Gpus::indices() const {
  std::vector<std::string> names;
  while (names.size() < socket_at_index_.size()) names.push_back(std::to_string(names.size()));
  return names;
}

std::vector<std::string> Gpus::uuids() const {
  return uuids(rv1::IdSet::range(0, static_cast<rv1::Id>(socket_at_index_.size() - 1)));
}

std::vector<std::string> Gpus::uuids(const rv1::IdSet& sockets) const {
  std::vector<std::string> names;
  for (const rv1::Id socket : sockets) names.push_back(uuid(socket));
  return names;
}

std::vector<ReportedGpu> Gpus::reported() const {
  std::vector<ReportedGpu> gpus;
  for (const rv1::Id socket : socket_at_index_) {
    gpus.push_back({.uuid = uuid(socket),
                    .index = static_cast<rv1::Id>(gpus.size()),
                    .fault = working_.contains(socket) ? "" : "has failed."});
  }
  return gpus;
}

Override Gpus::usual_override() const {
  if (setup_ != GpuSetup::ByIndex && setup_ != GpuSetup::ByUuid) return {};
  const auto names = setup_ == GpuSetup::ByIndex ? indices() : uuids();
  return {.gpu_devices = {names.rbegin(), names.rend()}};
}

std::string Gpus::uuid(rv1::Id socket) const { return fmt::format("GPU-{}-{}", machine_, socket); }

std::vector<std::string> names_of(const std::vector<Device>& devices) {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const Device& device : devices) names.push_back(device.name);
  return names;
}

}  // namespace taskworker::sim
