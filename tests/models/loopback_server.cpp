#include "models/loopback_server.h"

#include <utility>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kerf/base/error.h"
#include "kerf/base/text.h"

namespace kerf {

LoopbackServer::LoopbackServer() : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  require(
      bind(listener_, generic, size) == 0 && listen(listener_, 8) == 0 && getsockname(listener_, generic, &size) == 0,
      "cannot listen on the loopback interface");
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0; close(connection))
      answer(connection);
  });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);  // makes accept fail
  thread_.join();
  close(listener_);
}

void LoopbackServer::serve(const std::string& path, const Reply& reply) {
  const std::scoped_lock lock(mutex_);
  replies_[path] = reply;
}

std::string LoopbackServer::take_requests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, "");
}

void LoopbackServer::answer(int connection) {
  std::string request;
  for (char next = 0; !request.ends_with("\r\n\r\n"); request += next) {
    if (read(connection, &next, 1) != 1) return;
  }
  const std::scoped_lock lock(mutex_);
  requests_ += request;
  const std::string path = split(request, ' ')[1];
  const Reply reply = replies_.contains(path) ? replies_[path] : Reply{.status = 404};

  std::string response =
      fmt::format("HTTP/1.1 {} Reply\r\nConnection: close\r\nContent-Length: {}\r\n", reply.status, reply.body.size());
  for (const auto& [name, value] : reply.headers) response += fmt::format("{}: {}\r\n", name, value);
  response += "\r\n";
  if (request.starts_with("GET")) response += reply.body.substr(0, reply.body.size() - reply.withheld);
  send(connection, response.data(), response.size(), MSG_NOSIGNAL);
}

}  // namespace kerf
