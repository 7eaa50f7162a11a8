#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/grant.hpp"

namespace taskworker {

struct Allocation;

// The number that is all of `text`, if it is one.
std::optional<std::int64_t> whole_number(std::string_view text);

// "1 GPU", "2 GPUs".
std::string counted(std::int64_t count, std::string_view noun);

// "0.25 CPUs", "1 CPU".
std::string describe_cpus(std::int64_t milli_cpus);

// "512Mi", "7.6Gi".
std::string describe_memory(std::int64_t bytes);

// "200Gi of ephemeral-storage", "1 of rdma/hca".
std::string describe_amount(const std::string& resource, std::int64_t amount);

// "2 GPUs, 4 CPUs and 8Gi of memory".
std::string describe(const Resources& load);

// "GPUs 0-1 on node n1".
std::string describe(const Grant& grant);

// "GPUs 0-1 on node n1, and as much on 3 more nodes".
std::string describe(const Allocation& allocation);

// Shortens text from elsewhere to what a status can carry, at a character's edge.
std::string excerpt(std::string_view text);

}  // namespace taskworker
