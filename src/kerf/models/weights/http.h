#pragma once

#include <map>
#include <string>

namespace kerf {

struct HttpRequest {
  std::string url;
  /// A bearer token. It goes to the URL's own server, never to another that the request is redirected to.
  std::string token;
  bool headers_only = false;
  /// For how long the server may be silent.
  int timeout_seconds = 10;
  /// What the progress bar calls the download.
  std::string title;
};

struct HttpResponse {
  long status = 0;
  /// By lower-case name. Those of redirects are included, unless a later response repeats the name.
  std::map<std::string, std::string> headers;
  std::string body;
};

/// Follows redirects, but not from HTTPS to HTTP. Throws if no whole response arrives, giving the cause alone.
HttpResponse send_request(const HttpRequest& request);

}  // namespace kerf
