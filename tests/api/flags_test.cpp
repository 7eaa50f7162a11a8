#include "controller/flags.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace taskworker::api::test {
namespace {

struct CommandLine {
  explicit CommandLine(std::vector<const char*> words) {
    words.insert(words.begin(), "taskworker-controller");
    result = parse_flags(static_cast<int>(words.size()), words.data(), out, err);
  }

  std::ostringstream out;
  std::ostringstream err;
  std::variant<Flags, ExitCode> result;
};

TEST(ControllerFlags, AttestNothingByDefault) {
  const Flags flags = std::get<Flags>(CommandLine({}).result);
  EXPECT_FALSE(flags.policy.attest_deleted_nodes || flags.policy.attest_out_of_service);
  EXPECT_EQ(flags.settings.gpu_resource, "nvidia.com/gpu");
  EXPECT_EQ(flags.lease_namespace + "/" + flags.lease_name, "/taskworker-controller");
  EXPECT_EQ(flags.lease_duration, std::chrono::seconds(15));
}

TEST(ControllerFlags, SetEachSetting) {
  const Flags flags = std::get<Flags>(
      CommandLine({"--kubeconfig=k", "--context", "c", "--site=s", "--gpu-resource=amd.com/gpu",
                   "--lease-namespace=ns", "--lease-name=a.b", "--lease-duration=9",
                   "--lease-duration=4", "--attest-deleted-nodes=false", "--attest-out-of-service",
                   "--log-level=debug", "--log-format=json", "--pause-admission",
                   "--max-grace-seconds=7", "--max-reservation-seconds=8", "--listen=[::1]:80"})
          .result);
  EXPECT_THAT(flags.config, testing::FieldsAre("k", "c"));
  EXPECT_THAT(flags.settings, testing::FieldsAre("s", "amd.com/gpu", false, ""));
  EXPECT_THAT(flags.policy,
              testing::FieldsAre(false, false, true, true, Seconds(7), Seconds(8), Seconds(30)));
  EXPECT_EQ(flags.lease_namespace + "/" + flags.lease_name, "ns/a.b");
  EXPECT_EQ(flags.lease_duration, std::chrono::seconds(4));
  EXPECT_EQ(flags.log_level, "debug");
  EXPECT_EQ(flags.log_format, LogFormat::Json);
  EXPECT_EQ(flags.listen, "[::1]:80");
}

TEST(ControllerFlags, AMistakeIsOneLineThatNamesTheFlag) {
  for (const std::string word :
       {"--nope", "--lease-duration=0", "--lease-duration=15s", "--lease-name=../x",
        "--lease-namespace=a.b", "--gpu-resource=cpu", "--log-level=a\nb",
        "--attest-deleted-nodes=maybe", "--listen=8080", "--listen=:70000", "--listen=:80,:443s",
        "--log-format=xml", "--max-grace-seconds=0"}) {
    const CommandLine line({word.c_str()});
    EXPECT_EQ(std::get<ExitCode>(line.result).value, 2) << word;
    EXPECT_THAT(line.err.str(), testing::HasSubstr(word.substr(0, word.find('='))));
    EXPECT_EQ(std::ranges::count(line.err.str(), '\n'), 1) << word;
  }
}

TEST(ControllerFlags, PrintTheVersion) {
  const CommandLine line({"--version"});
  EXPECT_EQ(std::get<ExitCode>(line.result).value, 0);
  EXPECT_EQ(line.out.str(), "taskworker-controller " TASKWORKER_VERSION "\n");
}

}  // namespace
}  // namespace taskworker::api::test
