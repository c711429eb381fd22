#pragma once

#include <string>
#include <string_view>

namespace kerf {

/// A library that is loaded only when a user asks for what it does, so that kerf runs where it is not installed.
/// It stays loaded until the process ends.
class SharedLibrary {
 public:
  /// `title` and `remedy` go into the Error if it cannot be loaded.
  SharedLibrary(const std::string& file, std::string title, std::string_view remedy);

  template <class Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  std::string title_;
  void* handle_;
};

}  // namespace kerf
