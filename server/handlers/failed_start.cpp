#include "server/handlers/failed_start.hpp"

#include <cerrno>
#include <system_error>

namespace weir {

bool is_shortage(int error) {
  return error == EAGAIN || error == ENOMEM || error == ENOBUFS || error == EMFILE || error == ENFILE ||
         error == ETOOMANYREFS;
}

Outcome outcome_of_failed_start() {
  try {
    throw;
  } catch (const std::system_error& error) {
    if (is_shortage(error.code().value())) return Postponed{error.what()};
    return Failed{{ErrorKind::handler, error.what()}};
  } catch (const std::bad_alloc&) {
    return Postponed{"out of memory"};
  } catch (const std::exception& error) {
    return Failed{{ErrorKind::handler, error.what()}};
  }
}

}  // namespace weir
