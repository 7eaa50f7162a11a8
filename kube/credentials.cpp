#include "kube/credentials.hpp"

#include <utility>

#include "kube/detail/exec_credentials.hpp"
#include "kube/detail/text.hpp"

namespace kube {
namespace {

// The kubelet replaces a token at least two minutes before it expires.
constexpr Duration kRereadTokenAfter{60'000};

// A certificate or a token that is given, or a token in a file that may be replaced.
class StoredCredentials final : public Credentials {
 public:
  StoredCredentials(Loop& loop, const User& user)
      : loop_(loop), token_file_(user.token_file), current_{user.token, user.certificate} {}

  Handle get(Reply<Credential> reply) override {
    return loop_.after({}, [reply = std::move(reply), result = refreshed()] { reply(result); });
  }

  void rejected(const Credential&) override { reread_at_ = Instant::min(); }

 private:
  // While the file is missing or empty, the token from before is the best there is.
  Result<Credential> refreshed() {
    if (token_file_.empty() || loop_.now() < reread_at_) return current_;
    const auto content = detail::read_file(token_file_);
    if (content.ok() && !detail::trim(content.value()).empty()) {
      current_.token = detail::trim(content.value());
      reread_at_ = loop_.now() + kRereadTokenAfter;
    }
    if (!current_.token.empty()) return current_;
    return Error{0, "Credentials",
                 content.ok() ? token_file_.string() + " holds no token" : content.error().message};
  }

  Loop& loop_;
  std::filesystem::path token_file_;
  Credential current_;
  Instant reread_at_ = Instant::min();
};

}  // namespace

std::unique_ptr<Credentials> make_credentials(Loop& loop, const User& user) {
  if (user.exec && user.token_file.empty() && user.token.empty() && !user.certificate) {
    return std::make_unique<detail::ExecCredentials>(loop, *user.exec);
  }
  return std::make_unique<StoredCredentials>(loop, user);
}

}  // namespace kube
