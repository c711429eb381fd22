#include "kerf/models/weights/download.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <unistd.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/models/weights/http.h"

namespace kerf {
namespace {

constexpr std::string_view kHubScheme = "hf:";
constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;
constexpr long kOk = 200;
constexpr long kNotFound = 404;

std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

bool is_switched_on(const char* name) {
  const std::string value = lowercase(variable(name));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

int timeout_from(const char* name) {
  constexpr int kDay = 24 * 60 * 60;  // libcurl refuses very long ones
  return std::clamp(parse_number<int>(variable(name)).value_or(10), 1, kDay);
}

fs::path path_from(const char* name, const fs::path& fallback) {
  const std::string path = variable(name, fallback);
  return path.starts_with("~/") ? variable("HOME") + path.substr(1) : path;
}

fs::path hub_home() { return path_from("HF_HOME", path_from("XDG_CACHE_HOME", "~/.cache") / "huggingface"); }
fs::path hub_cache() { return path_from("HF_HUB_CACHE", hub_home() / "hub"); }

/// From the environment, or where `hf auth login` left it.
std::string hub_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  std::string token = variable("HF_TOKEN");
  const fs::path saved = path_from("HF_TOKEN_PATH", hub_home() / "token");
  if (token.empty() && fs::exists(saved)) token = read_file(saved);
  return std::string(trim(token));
}

std::string hex_digest(const EVP_MD* algorithm, std::initializer_list<std::string_view> pieces) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::vector<uint8_t> digest(EVP_MD_get_size(algorithm));
  EVP_DigestInit(context.get(), algorithm);
  for (const std::string_view piece : pieces) EVP_DigestUpdate(context.get(), piece.data(), piece.size());
  EVP_DigestFinal(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256(std::string_view bytes) { return hex_digest(EVP_sha256(), {bytes}); }
std::string git_hash(std::string_view bytes) {
  return hex_digest(EVP_sha1(), {fmt::format("blob {}", bytes.size()) + '\0', bytes});
}

bool is_hash(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

void require_hash(const std::string& found, const std::string& expected_start) {
  require(found.starts_with(expected_start), "the file that arrived has the hash {}, not {}", found, expected_start);
}

void require_success(const HttpResponse& response) {
  const bool is_denied = response.status == 401 || response.status == 403;
  require(response.status == kOk, "the server answered with HTTP status {}{}", response.status,
          is_denied ? " (the name is wrong, or access is needed; for a private repository, set HF_TOKEN)" : "");
}

/// Makes processes that want the same file, such as the ranks of one run, take turns.
class FileLock {
 public:
  explicit FileLock(const fs::path& path) {
    fs::create_directories(path.parent_path());
    descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    require(descriptor_ >= 0, "cannot write {}: {}", path, std::strerror(errno));
    flock(descriptor_, LOCK_EX);
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { close(descriptor_); }

 private:
  int descriptor_;
};

/// One revision of a model repository. In the cache, refs/REVISION holds a commit's hash, and snapshots/COMMIT/FILE
/// links to blobs/HASH.
class Repository {
 public:
  Repository(const std::string& owner, const std::string& name, std::string revision)
      : id_(owner + "/" + name),
        revision_(std::move(revision)),
        folder_(hub_cache() / fmt::format("models--{}--{}", owner, name)) {}

  /// The first of `files` that the repository has. The cache stands in for a server that cannot give it.
  fs::path first_of(const std::vector<std::string>& files) const {
    const std::optional<fs::path> cached = find_cached(files);
    const bool is_offline = is_switched_on("HF_HUB_OFFLINE");
    if (cached && (is_offline || is_hash(revision_, kSha1Digits))) return *cached;
    require(!is_offline, "HF_HUB_OFFLINE is set, and {} does not hold it", hub_cache());
    try {
      for (const std::string& file : files) {
        if (const std::optional<fs::path> fetched = fetch(file)) return *fetched;
      }
      fail("the server has no {} there", fmt::join(files, " or "));
    } catch (const std::runtime_error& error) {
      if (!cached) throw;
      warn("using the cached {} of {}, which may be out of date: {}", cached->filename(), id_, error.what());
      return *cached;
    }
  }

  /// From the front matter of the model card.
  std::string licence() const {
    std::string licence = "not stated";
    try {
      for (const std::string& line : split(read_file(first_of({"README.md"})), '\n')) {
        if (line.starts_with('#')) break;
        if (line.starts_with("license:") || line.starts_with("license_name:")) licence = split(line, ':')[1];
      }
    } catch (const std::runtime_error&) {
      licence = "unknown, since the model card could not be had";
    }
    return licence;
  }

 private:
  std::optional<fs::path> find_cached(const std::vector<std::string>& files) const {
    const fs::path reference = folder_ / "refs" / revision_;
    const std::string commit = fs::exists(reference) ? std::string(trim(read_file(reference))) : revision_;
    for (const std::string& file : files) {
      if (fs::exists(snapshot(commit) / file)) return snapshot(commit) / file;
    }
    return std::nullopt;
  }

  /// Nothing if the repository has no such file.
  std::optional<fs::path> fetch(const std::string& file) const {
    HttpResponse head = send_request({.url = url_of(revision_, file),
                                      .token = hub_token(),
                                      .headers_only = true,
                                      .timeout_seconds = timeout_from("HF_HUB_ETAG_TIMEOUT")});
    if (head.status == kNotFound) return std::nullopt;
    // A large file is served from elsewhere, and the redirect to it carries its hash.
    const bool is_linked = head.headers.contains("x-linked-etag");
    if (!is_linked) require_success(head);
    std::string hash = head.headers[is_linked ? "x-linked-etag" : "etag"];
    if (hash.starts_with("W/")) hash.erase(0, 2);
    std::erase(hash, '"');
    const std::string commit = head.headers["x-repo-commit"];
    require(is_hash(commit, kSha1Digits) && (is_hash(hash, kSha1Digits) || is_hash(hash, kSha256Digits)),
            "the server does not answer as a model hub does. Check HF_ENDPOINT, and any proxy");

    fs::path link = snapshot(commit) / file;
    if (fs::exists(link) && find_cached({file}) == link) return link;  // so a cache that is up to date may be read-only
    const FileLock lock(hub_cache() / ".locks" / folder_.filename() / (hash + ".lock"));
    if (!fs::exists(link)) {
      const fs::path blob = folder_ / "blobs" / hash;
      if (!fs::exists(blob)) write_file(blob, fetch_contents(commit, file, hash), /*durable=*/true);
      fs::create_directories(link.parent_path());
      fs::remove(link);  // its blob may have been deleted
      fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
    }
    if (revision_ != commit) write_file(folder_ / "refs" / revision_, commit);
    return link;
  }

  std::string fetch_contents(const std::string& commit, const std::string& file, const std::string& hash) const {
    HttpResponse response = send_request({.url = url_of(commit, file),
                                          .token = hub_token(),
                                          .timeout_seconds = timeout_from("HF_HUB_DOWNLOAD_TIMEOUT"),
                                          .title = "downloading " + id_});
    require_success(response);
    require_hash(hash.size() == kSha256Digits ? sha256(response.body) : git_hash(response.body), hash);
    return std::move(response.body);
  }

  fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

  std::string url_of(const std::string& revision, const std::string& file) const {
    std::string endpoint = variable("HF_ENDPOINT", "https://huggingface.co");
    if (endpoint.ends_with('/')) endpoint.pop_back();
    return fmt::format("{}/{}/resolve/{}/{}", endpoint, id_, revision, file);
  }

  std::string id_;
  std::string revision_;
  fs::path folder_;
};

/// Whether it can stand in a URL and in the cache's paths as it is.
bool is_plain_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && !name.starts_with('.') && std::ranges::all_of(name, is_plain);
}

bool is_web_page(std::string_view body) {
  const std::string start = lowercase(trim(body.substr(0, 64)));
  return start.starts_with("<!doctype") || start.starts_with("<html");
}

fs::path download_from_hub(const std::string& source) {
  const std::vector<std::string> halves = split(source.substr(kHubScheme.size()), '@');
  const std::vector<std::string> names = split(halves.empty() ? "" : halves[0], '/');
  const std::string revision = halves.size() == 2 ? halves[1] : "main";
  require<UsageError>(
      halves.size() <= 2 && names.size() >= 2 && std::ranges::all_of(names, is_plain_name) && is_plain_name(revision),
      "--weights: expected hf:OWNER/NAME[/FILE][@REVISION] in letters, digits, '-', '_' and '.', got '{}'", source);

  const Repository repository(names[0], names[1], revision);
  std::vector<std::string> files(kHubWeightFiles.begin(), kHubWeightFiles.end());
  if (names.size() > 2) files = {fmt::format("{}", fmt::join(names.begin() + 2, names.end(), "/"))};
  const fs::path weights = repository.first_of(files);
  note("licence of {}: {}", source, repository.licence());
  return weights;
}

fs::path download_from_url(const std::string& source) {
  constexpr std::string_view kHashMark = "#sha256=";
  const size_t mark = source.find(kHashMark);
  const std::string url = source.substr(0, mark);
  const std::string hash = mark == std::string::npos ? "" : lowercase(source.substr(mark + kHashMark.size()));
  const std::string name = fs::path(url.substr(0, url.find('?'))).filename();

  // "assets" is where the cache lets other programs keep files that are not from the hub.
  const fs::path folder =
      path_from("HF_ASSETS_CACHE", hub_home() / "assets") / "kerf" / "urls" / sha256(source).substr(0, 16);
  const fs::path path = folder / (is_plain_name(name) ? name : "weights");
  if (fs::exists(path)) return path;
  require(!is_switched_on("HF_HUB_OFFLINE"), "HF_HUB_OFFLINE is set, and {} does not hold it", folder);

  const FileLock lock(folder / ".lock");
  if (fs::exists(path)) return path;
  HttpResponse response = send_request(
      {.url = url, .timeout_seconds = timeout_from("HF_HUB_DOWNLOAD_TIMEOUT"), .title = "downloading " + name});
  require_success(response);
  require(!is_web_page(response.body), "the address is that of a web page, not of the file itself");
  require_hash(sha256(response.body), hash);
  write_file(path, response.body, /*durable=*/true);
  return path;
}

}  // namespace

bool is_remote(const std::string& source) {
  return source.starts_with(kHubScheme) || source.starts_with("http://") || source.starts_with("https://");
}

fs::path download_weights(const std::string& source) {
  try {
    return source.starts_with(kHubScheme) ? download_from_hub(source) : download_from_url(source);
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    fail(
        "cannot download {}: {}. Fetch the file by other means and give --weights FILE, or start from random weights "
        "with --weights none",
        source.substr(0, source.find('?')), error.what());  // a query may hold a signature
  }
}

}  // namespace kerf
