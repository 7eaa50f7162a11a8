#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "core/model/attestation.hpp"
#include "core/model/node_report.hpp"
#include "core/model/task.hpp"

namespace taskworker {

// How the API spells each enumerator, in the order of declaration.
template <class Enum>
inline constexpr auto kNames = nullptr;

template <class... Names>
consteval auto spellings(Names... names) {
  return std::array{std::string_view(names)...};
}

template <>
inline constexpr auto kNames<Phase> =
    spellings("Queued", "Reserved", "Starting", "Running", "Settling", "Fenced", "Succeeded",
              "Failed", "Cancelled");
template <>
inline constexpr auto kNames<Condition::Type> =
    spellings("Admitted", "Completed", "Staged", "Settled", "Published", "Accepted");
template <>
inline constexpr auto kNames<Condition::Status> = spellings("False", "True", "Unknown");
template <>
inline constexpr auto kNames<Evidence::Kind> =
    spellings("KubeletReport", "NeverBound", "Reboot", "Attestation", "AgentReport");
template <>
inline constexpr auto kNames<Reason> = kReasonNames;
template <>
inline constexpr auto kNames<Attestation::State> = spellings("Pending", "Accepted", "Refused");

template <>
inline constexpr auto kNames<Receipt::State> = spellings("Received", "TaskClosed", "Abandoned");
template <>
inline constexpr auto kNames<Binding> = spellings("DevicePlugin", "Visibility", "DRA");

template <>
inline constexpr auto kNames<NodeReport::State> = spellings("Off", "Serving", "NotClean");

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t index = 0; index < kNames<Enum>.size(); ++index) {
    if (kNames<Enum>[index] == name) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace taskworker
