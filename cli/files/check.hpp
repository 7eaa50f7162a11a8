// What a file of TaskWorkers and GPUShares, or a FLARE job's meta.json, would ask for. It needs no
// cluster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/settings.hpp"
#include "core/capacity/sharing.hpp"
#include "core/model/resource_spec.hpp"
#include "kube/documents/documents.hpp"

namespace taskworker::cli {

inline constexpr std::size_t kMaxDocumentBytes = 4 << 20;

struct Resolution {
  std::string name;
  std::string role;
  std::string site;  // Empty for any site that has no entry.
  Demand demand;     // On each node.
  int nodes = 1;
};

struct Finding {
  enum class Severity { Error, Warning };

  Severity severity = Severity::Error;
  int line = 0;
  std::string message;

  // "task.yaml:7: error: ...", as compilers write it and editors read it.
  [[nodiscard]] std::string str(const std::string& file) const;
  bool operator==(const Finding&) const = default;
};

struct CheckReport {
  [[nodiscard]] bool ok() const;

  std::vector<Resolution> resolutions;
  std::vector<GpuShare> shares;
  std::vector<Finding> findings;   // By line.
  std::vector<kube::Value> tasks;  // The TaskWorkers, as they were written, that fit the schema.
  int objects = 0;                 // Of any kind, valid or not.
};

// Where neither `settings` nor a task names a site, every site that it has an entry for is
// resolved.
CheckReport check_file(std::string_view bytes, const api::Settings& settings,
                       std::string_view path = "");

}  // namespace taskworker::cli
