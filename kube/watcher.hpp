#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kube/client.hpp"
#include "kube/feed.hpp"

namespace kube {

struct Collection {
  Path path;
  std::string label_selector;
  std::string field_selector;
  int page_size = 500;
};

// `listing`, then `item` for each object, then `listed`, then changes in order and once each.
// `listing` may come again at any point, and voids the items of an unfinished list.
struct WatchSink {
  std::function<void()> listing;
  std::function<void(const Json&)> item;  // Built-in kinds come with no `kind` or `apiVersion`.
  std::function<void(Version)> listed;
  std::function<void(const Json&)> changed;
  std::function<void(const Json&)> removed;
  // Optional: takes the place of the warning in the log. The watcher tries again regardless.
  std::function<void(const Error&)> failed;
};

// Lists `collection` by consistent, paged reads and then watches it, until the handle is destroyed.
// It recovers from every failure, with backoff, and notices a dead connection within a minute.
// `client` must outlive the handle.
Handle watch(Client& client, Collection collection, WatchSink sink);

namespace detail {
void log_undecodable(const std::string& resource, const Json& object, const char* why);
}

// Feeds `collection` to `feed` as slim records. An object for which `decode` throws is logged and
// skipped, so the feed keeps whatever it last heard of that object.
template <class T, class Decode>
Handle subscribe(Client& client, Collection collection, Decode decode, Feed<T> feed,
                 std::function<void(const Error&)> failed = {}) {
  auto decoding = [decode, resource = collection.path.resource](std::function<void(T)> take) {
    return [decode, resource, take = std::move(take)](const Json& object) {
      std::optional<T> record;
      try {
        record.emplace(decode(object));
      } catch (const std::exception& error) {
        return detail::log_undecodable(resource, object, error.what());
      }
      take(std::move(*record));
    };
  };
  auto records = std::make_shared<std::vector<T>>();
  WatchSink sink;
  sink.listing = [records] { records->clear(); };
  sink.item = decoding([records](T record) { records->push_back(std::move(record)); });
  sink.listed = [records, listed = std::move(feed.listed)](Version version) {
    listed(std::exchange(*records, {}), version);
  };
  sink.changed = decoding(std::move(feed.changed));
  sink.removed = decoding(std::move(feed.removed));
  sink.failed = std::move(failed);
  return watch(client, std::move(collection), std::move(sink));
}

}  // namespace kube
