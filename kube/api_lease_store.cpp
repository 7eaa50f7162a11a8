#include "kube/api_lease_store.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "kube/detail/json.hpp"
#include "kube/rfc3339.hpp"
#include "kube/watcher.hpp"

namespace kube {
namespace {

Lease decode_lease(const Json& object) {
  const Json& spec = detail::member(object, "spec");
  const auto number = [&spec](std::string_view name) {
    const Json& value = detail::member(spec, name);
    return value.is_number_integer() ? value.get<std::int64_t>() : 0;
  };
  const auto time = [&spec](std::string_view name) {
    return parse_time(detail::text_of(spec, name)).value_or(WallTime{});
  };
  return {.version = version_of(object),
          .holder = detail::text_of(spec, "holderIdentity"),
          .term = number("leaseTransitions"),
          .duration = std::chrono::seconds{number("leaseDurationSeconds")},
          .acquired_at = time("acquireTime"),
          .renewed_at = time("renewTime")};
}

Json encode_lease_spec(const Lease& lease) {
  return {{"holderIdentity", lease.holder},
          {"leaseTransitions", lease.term},
          {"leaseDurationSeconds", lease.duration.count()},
          {"acquireTime", format_micro_time(lease.acquired_at)},
          {"renewTime", format_micro_time(lease.renewed_at)}};
}

// The election tries again in silence, so this is where a missing permission or namespace shows.
Handle send_for_lease(Client& client, Request request, Reply<Lease> reply) {
  request.urgent = true;
  const bool creating = request.method == "POST";
  return client.send(
      std::move(request), [creating, reply = std::move(reply)](const Result<Json>& result) {
        if (result.ok()) return reply(decode_lease(result.value()));
        const Error& error = result.error();
        if (!error.conflict() && (creating || !error.not_found())) {
          spdlog::warn("a request for the election's Lease failed: {}", error.message);
        }
        reply(error);
      });
}

}  // namespace

ApiLeaseStore::ApiLeaseStore(Client& client, std::string ns, std::string name)
    : client_(client), path_{"coordination.k8s.io/v1", "leases", std::move(ns), std::move(name)} {}

Handle ApiLeaseStore::watch(Feed<Lease> feed) {
  return subscribe(client_, {.path = leases(), .field_selector = "metadata.name=" + path_.name},
                   decode_lease, std::move(feed));
}

Handle ApiLeaseStore::read(Reply<Lease> reply) {
  return send_for_lease(client_, {"GET", path_}, std::move(reply));
}

Handle ApiLeaseStore::write(const Lease& lease, Reply<Lease> reply) {
  Json object{{"apiVersion", path_.api_version},
              {"kind", "Lease"},
              {"metadata", {{"name", path_.name}}},
              {"spec", encode_lease_spec(lease)}};
  if (lease.version == 0) {
    return send_for_lease(client_, {"POST", leases(), {}, object.dump()}, std::move(reply));
  }
  // A patch, because a PUT would bring a deleted Lease back whatever version it named.
  object["metadata"]["resourceVersion"] = std::to_string(lease.version);
  return send_for_lease(client_,
                        {"PATCH", path_, {}, object.dump(), "application/merge-patch+json"},
                        std::move(reply));
}

Path ApiLeaseStore::leases() const { return {path_.api_version, path_.resource, path_.ns}; }

}  // namespace kube
