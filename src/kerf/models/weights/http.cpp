#include "kerf/models/weights/http.h"

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include <curl/curl.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

constexpr curl_off_t kMaxBodyBytes = curl_off_t{4} << 30;
constexpr int64_t kMegabyte = 1'000'000;

struct Transfer {
  CURL* curl;
  std::string title;
  HttpResponse response;
  std::optional<Progress> progress;
};

size_t on_header(char* text, size_t /*one*/, size_t count, Transfer* transfer) {
  const std::string_view line(text, count);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    transfer->response.headers[lowercase(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return count;
}

size_t on_body(char* bytes, size_t /*one*/, size_t count, Transfer* transfer) {
  std::string& body = transfer->response.body;
  if (body.empty()) {
    curl_off_t total = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    if (total >= kMegabyte) transfer->progress.emplace(transfer->title, total / kMegabyte, "MB");
  }
  const int64_t megabytes_before = std::ssize(body) / kMegabyte;
  body.append(bytes, count);
  if (transfer->progress) transfer->progress->advance(std::ssize(body) / kMegabyte - megabytes_before);
  return std::ssize(body) <= kMaxBodyBytes ? count : 0;  // any other count ends the transfer
}

}  // namespace

HttpResponse send_request(const HttpRequest& request) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    const CURLcode code = curl_easy_setopt(curl.get(), option, value);
    require(code == CURLE_OK, "libcurl refuses option {}: {}", static_cast<int>(option), curl_easy_strerror(code));
  };
  Transfer transfer{.curl = curl.get(), .title = request.title};
  std::array<char, CURL_ERROR_SIZE> cause{};

  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_USERAGENT, "kerf");
  set(CURLOPT_NOBODY, long{request.headers_only});
  set(CURLOPT_PROTOCOLS_STR, lowercase(request.url).starts_with("https:") ? "https" : "http,https");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_CONNECTTIMEOUT, long{request.timeout_seconds});
  set(CURLOPT_LOW_SPEED_TIME, long{request.timeout_seconds});
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_MAXFILESIZE_LARGE, kMaxBodyBytes);
  set(CURLOPT_NOSIGNAL, 1L);
  if (const char* authorities = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, authorities);
  if (!request.token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(curl.get());
  require(code != CURLE_FILESIZE_EXCEEDED && code != CURLE_WRITE_ERROR, "it is larger than the limit of {} GiB",
          kMaxBodyBytes >> 30);
  require(code == CURLE_OK, "{}", cause[0] != '\0' ? cause.data() : curl_easy_strerror(code));
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &transfer.response.status);
  return std::move(transfer.response);
}

}  // namespace kerf
