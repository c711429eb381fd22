#include "kerf/models/weights/download.h"

#include <future>

#include <gmock/gmock.h>

#include "kerf/base/error.h"

#include "models/hub_test.h"

namespace kerf {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The first hash is SHA-256's published example, and the second is from git hash-object.
constexpr const char* kWeights = "abc";
constexpr const char* kWeightsHash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
constexpr const char* kCard = "---\nlicense: other\nlicense_name: research-only\n---\n# Card\nlicense: no\n";
constexpr const char* kCardHash = "7dff756ca0b2b349cefd4d5e6f3eedfaa708440a";
constexpr const char* kCommit = "0123456789012345678901234567890123456789";

std::string failure_of(const std::string& source) {
  return error_of([&] { download_weights(source); });
}

class Download : public HubTest {
 protected:
  void publish(const std::string& file, LoopbackServer::Reply reply, const std::string& commit = kCommit) {
    reply.headers.emplace("X-Repo-Commit", commit);
    hub.serve("/lab/net/resolve/main/" + file, reply);
    hub.serve(fmt::format("/lab/net/resolve/{}/{}", commit, file), reply);
  }

  /// As the hub serves large files: by a redirect to another server.
  void publish_weights(const std::string& file = "model.safetensors") {
    store.serve("/large", {.headers = {{"ETag", "\"the store's own\""}}, .body = kWeights});
    publish(file, {.status = 302,
                   .headers = {{"Location", store.url() + "/large"},
                               {"X-Linked-ETag", fmt::format("\"{}\"", kWeightsHash)}}});
  }

  LoopbackServer store;
  fs::path repository = home / "hub/models--lab--net";
};

TEST_F(Download, LandsInTheStandardLayoutAndPrintsTheLicence) {
  publish_weights();
  publish("README.md", {.headers = {{"ETag", fmt::format("W/\"{}\"", kCardHash)}}, .body = kCard});
  testing::internal::CaptureStderr();
  const fs::path path = download_weights("hf:lab/net");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "licence of hf:lab/net: research-only\n");
  EXPECT_EQ(path, repository / "snapshots" / kCommit / "model.safetensors");
  EXPECT_EQ(fs::read_symlink(path), fs::path("../../blobs") / kWeightsHash);
  EXPECT_EQ(read_file(path), kWeights);
  EXPECT_EQ(read_file(repository / "refs/main"), kCommit);

  hub.take_requests();
  EXPECT_EQ(download_weights("hf:lab/net"), path);
  EXPECT_THAT(hub.take_requests(), Not(HasSubstr("GET")));
}

TEST_F(Download, TakesThePyTorchFileOrANamedOne) {
  publish_weights("pytorch_model.bin");
  publish_weights("runs/best.pth");
  set_variable("HF_HUB_CACHE", home / "elsewhere");
  EXPECT_EQ(download_weights("hf:lab/net"),
            home / "elsewhere/models--lab--net/snapshots" / kCommit / "pytorch_model.bin");
  EXPECT_EQ(read_file(download_weights(fmt::format("hf:lab/net/runs/best.pth@{}", kCommit))), kWeights);
}

TEST_F(Download, FollowsARepositoryThatChanged) {
  publish_weights();
  download_weights("hf:lab/net");
  const std::string newer(40, 'f');
  publish("model.safetensors", {.headers = {{"ETag", kCardHash}}, .body = kCard}, newer);
  EXPECT_EQ(read_file(download_weights("hf:lab/net")), kCard);
  EXPECT_EQ(read_file(repository / "refs/main"), newer);
}

TEST_F(Download, TheTokenReachesTheHubAlone) {
  publish_weights();
  write_file(home / "token", "saved-token\n");
  download_weights("hf:lab/net");
  EXPECT_THAT(hub.take_requests(), HasSubstr("Authorization: Bearer saved-token\r\n"));
  EXPECT_THAT(store.take_requests(), AllOf(HasSubstr("GET /large"), Not(HasSubstr("-token"))));

  set_variable("HF_TOKEN", "given-token");
  download_weights("hf:lab/net");
  download_weights(store.url() + "/large");
  EXPECT_THAT(hub.take_requests(), HasSubstr("Authorization: Bearer given-token\r\n"));
  EXPECT_THAT(store.take_requests(), AllOf(HasSubstr("GET /large"), Not(HasSubstr("-token"))));
}

TEST_F(Download, OfflineModeUsesTheCacheAndSendsNothing) {
  set_variable("HF_HUB_OFFLINE", "True");
  EXPECT_THAT(failure_of("hf:lab/net"), HasSubstr("HF_HUB_OFFLINE"));
  EXPECT_THAT(failure_of(hub.url() + "/a.pth"), HasSubstr("HF_HUB_OFFLINE"));
  write_file(repository / "refs/main", kCommit);
  write_file(repository / "snapshots" / kCommit / "pytorch_model.bin", kWeights);
  EXPECT_EQ(read_file(download_weights("hf:lab/net")), kWeights);
  EXPECT_EQ(hub.take_requests(), "");
}

TEST_F(Download, TheCacheStandsInForAFailingServer) {
  publish_weights();
  const fs::path path = download_weights("hf:lab/net");
  publish("model.safetensors", {.status = 503});
  EXPECT_EQ(download_weights("hf:lab/net"), path);
}

TEST_F(Download, AFailureNamesTheCauseAndTheWaysOnAndKeepsNothing) {
  EXPECT_THAT(failure_of("hf:lab/net"),
              AllOf(HasSubstr("hf:lab/net"), HasSubstr("no model.safetensors or pytorch_model.bin"),
                    HasSubstr("--weights FILE"), HasSubstr("--weights none")));
  const auto failure_with = [&](const LoopbackServer::Reply& reply) {
    publish("model.safetensors", reply);
    return failure_of("hf:lab/net");
  };
  EXPECT_THAT(failure_with({.status = 401}), HasSubstr("HF_TOKEN"));
  EXPECT_THAT(failure_with({.headers = {{"ETag", kWeightsHash}}, .body = "abd"}), HasSubstr("hash"));
  EXPECT_THAT(failure_with({.headers = {{"ETag", kWeightsHash}}, .body = kWeights, .withheld = 1}),
              HasSubstr("1 bytes"));
  EXPECT_THAT(failure_with({.headers = {{"ETag", "../name"}}, .body = kWeights}), HasSubstr("HF_ENDPOINT"));
  EXPECT_FALSE(fs::exists(repository));
}

TEST_F(Download, MalformedNamesAreAWrongCall) {
  for (const char* source :
       {"hf:", "hf:net", "hf:lab/", "hf:lab/../net", "hf:lab/net@", "hf:lab/net@a@b", "hf:a b/c"}) {
    EXPECT_THROW(download_weights(source), UsageError) << source;
  }
}

TEST_F(Download, AUrlIsCheckedAndFetchedOnce) {
  store.serve("/net.pth?key=private", {.body = kWeights});
  const std::string url = store.url() + "/net.pth?key=private";
  EXPECT_THAT(failure_of(url + "#sha256=00"), AllOf(HasSubstr(kWeightsHash), Not(HasSubstr("private"))));
  store.take_requests();

  std::future<fs::path> other_rank = std::async(std::launch::async, download_weights, url + "#sha256=BA7816");
  const fs::path path = download_weights(url + "#sha256=BA7816");
  EXPECT_EQ(other_rank.get(), path);
  EXPECT_EQ(read_file(path), kWeights);
  const std::string requests = store.take_requests();
  EXPECT_EQ(requests.find("GET"), requests.rfind("GET"));
}

TEST_F(Download, AUrlMustGiveAFileOfSaneSize) {
  store.serve("/page", {.body = "\n<!DOCTYPE html>"});
  EXPECT_THAT(failure_of(store.url() + "/page"), HasSubstr("web page"));
  store.serve("/vast", {.headers = {{"Content-Length", "99999999999"}}});
  EXPECT_THAT(failure_of(store.url() + "/vast"), HasSubstr("limit of 4 GiB"));
  EXPECT_THAT(failure_of(store.url() + "/absent"), HasSubstr("404"));
}

}  // namespace
}  // namespace kerf
