#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace kerf {

/// An HTTP server for one test, on a free port of this machine. Paths that it was not given get status 404.
class LoopbackServer {
 public:
  struct Reply {
    int status = 200;
    std::map<std::string, std::string> headers;
    std::string body;
    size_t withheld = 0;  ///< it hangs up this many bytes before the body's end
  };

  LoopbackServer();
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  void serve(const std::string& path, const Reply& reply);
  /// All that clients have sent since the last call.
  std::string take_requests();

 private:
  void answer(int connection);

  int listener_;
  int port_;
  std::mutex mutex_;
  std::map<std::string, Reply> replies_;
  std::string requests_;
  std::thread thread_;
};

}  // namespace kerf
