#include "kube/watcher.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "kube/backoff.hpp"
#include "kube/detail/json.hpp"

namespace kube {
namespace {

using detail::member;
using detail::text_of;

// Bookmarks are not promised, so a quiet watch looks like a dead one. The server is therefore asked
// to end each watch before `kLongestSilence` is over.
constexpr Duration kLongestSilence{60'000};
constexpr int kShortestWatchSeconds = 40;
constexpr int kWatchSpreadSeconds = 10;

// A watch that ends sooner with nothing new counts as a failure, lest it be reopened in a hot loop.
constexpr Duration kHealthyWatch{5'000};

// The server cannot go on from our version: it is too old or, after a restore, too new.
bool needs_new_list(const Error& error) {
  return error.code == 410 ||
         (error.code == 504 &&
          error.message.find("Too large resource version") != std::string::npos);
}

// The sink may destroy the handle. Callbacks therefore hold the watcher while they run, and look at
// `stopped_` after each call to the sink.
class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(Client& client, Collection collection, WatchSink sink)
      : client_(client),
        loop_(client.loop()),
        collection_(std::move(collection)),
        sink_(std::move(sink)) {}

  void start() { resume_after(Duration::zero()); }

  void stop() {
    stopped_ = true;
    step_ = {};
  }

 private:
  template <class... Args>
  auto callback(void (Watcher::*handler)(Args...)) {
    return [this, handler](Args... args) { (*shared_from_this().*handler)(args...); };
  }

  void resume_after(Duration delay) { step_ = loop_.after(delay, callback(&Watcher::resume)); }

  void resume() {
    if (version_ != 0) return open_watch();
    if (next_page_.empty()) sink_.listing();
    if (!stopped_) request_page();
  }

  void request(Query query, BodyReceiver receiver) {
    if (!collection_.label_selector.empty()) {
      query.emplace_back("labelSelector", collection_.label_selector);
    }
    if (!collection_.field_selector.empty()) {
      query.emplace_back("fieldSelector", collection_.field_selector);
    }
    buffer_ = std::string();
    step_ = client_.stream(collection_.path, query, kLongestSilence, std::move(receiver));
  }

  // A list with no resourceVersion is a consistent read.
  void request_page() {
    Query query{{"limit", std::to_string(collection_.page_size)}};
    if (!next_page_.empty()) query.emplace_back("continue", next_page_);
    request(std::move(query), {.data = [this](std::string_view data) { buffer_ += data; },
                               .end = callback(&Watcher::on_page)});
  }

  void on_page(const Result<Done>& result) {
    if (!result.ok()) return fail(result.error());
    const Json page = hand_over_items(std::exchange(buffer_, {}));
    if (stopped_) return;
    if (version_of(page) == 0) return fail_garbled("a list");
    next_page_ = text_of(member(page, "metadata"), "continue");
    if (!next_page_.empty()) return request_page();
    version_ = version_of(page);
    sink_.listed(version_);
    if (!stopped_) open_watch();
  }

  // Returns the rest of the page. Only one item exists as a JSON tree at a time.
  Json hand_over_items(std::string_view page) const {
    bool in_items = false;
    const auto keep = [&](int depth, Json::parse_event_t event, Json& parsed) {
      if (depth == 1 && event == Json::parse_event_t::key) in_items = parsed == "items";
      if (!in_items || depth != 2 || event != Json::parse_event_t::object_end) return true;
      if (!stopped_) sink_.item(parsed);
      return false;
    };
    return Json::parse(page, keep, /*allow_exceptions=*/false);
  }

  void open_watch() {
    const int seconds =
        kShortestWatchSeconds + static_cast<int>(kWatchSpreadSeconds * loop_.random());
    opened_at_ = loop_.now();
    opened_version_ = version_;
    request({{"watch", "true"},
             {"resourceVersion", std::to_string(version_)},
             {"allowWatchBookmarks", "true"},
             {"timeoutSeconds", std::to_string(seconds)}},
            {.data = callback(&Watcher::on_watch_data), .end = callback(&Watcher::on_watch_end)});
  }

  // Events are lines. Only new bytes are searched, so a large event in small pieces stays linear.
  void on_watch_data(std::string_view data) {
    for (auto end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
      const std::string line = std::exchange(buffer_, {}).append(data.substr(0, end));
      data.remove_prefix(end + 1);
      if (!line.empty() && !on_event(detail::parse_json(line))) return;
    }
    buffer_ += data;
  }

  // Returns whether this watch goes on.
  bool on_event(const Json& event) {
    const std::string type = text_of(event, "type");
    const Json& object = member(event, "object");
    if (type == "ERROR") {
      fail(detail::status_error(object, 500));
      return false;
    }
    const Version version = version_of(object);
    if (version == 0) {
      fail_garbled("a watch event");
      return false;
    }
    if (version <= version_) return true;  // A replay.
    version_ = version;
    backoff_.reset();
    if (type == "ADDED" || type == "MODIFIED") sink_.changed(object);
    if (type == "DELETED") sink_.removed(object);
    return !stopped_;
  }

  void on_watch_end(const Result<Done>& result) {
    const bool lasted = loop_.now() - opened_at_ >= kHealthyWatch;
    if (lasted && result.ok()) backoff_.reset();
    if (!result.ok()) return fail(result.error());
    if (lasted || version_ != opened_version_) return open_watch();
    resume_after(backoff_.next(loop_));
  }

  void start_over() {
    version_ = 0;
    next_page_.clear();
  }

  // Asking again for the same bytes would get the same bytes.
  void fail_garbled(std::string_view what) {
    start_over();
    fail({0, "BadAnswer", fmt::format("the server sent {} that cannot be read", what)});
  }

  void fail(const Error& error) {
    // A continue token that the server refuses for any reason will not get better.
    if (needs_new_list(error) || error.invalid()) start_over();
    resume_after(backoff_.next(loop_));
    if (error.code == 410) {
      spdlog::debug("listing {} again: {}", collection_.path.resource, error.message);
    } else if (sink_.failed) {
      sink_.failed(error);
    } else {
      spdlog::warn("cannot watch {}, will try again: {}", collection_.path.resource, error.message);
    }
  }

  Client& client_;
  Loop& loop_;
  Collection collection_;
  WatchSink sink_;
  Backoff backoff_{Duration{200}, Duration{8'000}};

  Version version_ = 0;    // Of the last list or event, and 0 while listing.
  std::string next_page_;  // The continue token.
  std::string buffer_;     // The page or the event that has not fully arrived.
  Instant opened_at_;
  Version opened_version_ = 0;
  bool stopped_ = false;
  Handle step_;
};

}  // namespace

Handle watch(Client& client, Collection collection, WatchSink sink) {
  auto watcher = std::make_shared<Watcher>(client, std::move(collection), std::move(sink));
  watcher->start();
  return Handle([watcher] { watcher->stop(); });
}

void detail::log_undecodable(const std::string& resource, const Json& object, const char* why) {
  const Json& metadata = member(object, "metadata");
  const std::string ns = text_of(metadata, "namespace");
  spdlog::warn("skipping {} {}{}{}, which cannot be decoded: {}", resource, ns,
               ns.empty() ? "" : "/", text_of(metadata, "name"), why);
}

}  // namespace kube
