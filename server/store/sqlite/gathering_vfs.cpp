#include "server/store/sqlite/gathering_vfs.hpp"

#include <array>
#include <cstring>
#include <new>
#include <utility>

#include <sqlite3.h>

namespace weir::sqlite {
namespace {

// The largest page, and so the most that the layer below is ever asked to write at once.
constexpr int kMostBytes = 64 << 10;

sqlite3_vfs& below() {
  static sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
  return *vfs;
}

struct Log;

// In the room that each file has after the part that belongs to the layer below.
Log*& log_of(sqlite3_file* file) {
  return *reinterpret_cast<Log**>(reinterpret_cast<char*>(file) + below().szOsFile);
}

struct Log {
  // A failed write is given up, as is the transaction that SQLite is then told has failed.
  int flush(sqlite3_file* file) {
    return size == 0 ? SQLITE_OK : plain.xWrite(file, bytes.data(), std::exchange(size, 0), start);
  }

  const sqlite3_io_methods& plain;
  sqlite3_io_methods gathering = plain;
  sqlite3_int64 start = 0;
  int size = 0;
  std::array<char, kMostBytes> bytes{};
};

int gather(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  Log& log = *log_of(file);
  if (offset != log.start + log.size || log.size + size > kMostBytes) {
    if (const int code = log.flush(file)) return code;
    log.start = offset;
  }
  if (size > kMostBytes) return log.plain.xWrite(file, bytes, size, offset);
  std::memcpy(log.bytes.data() + log.size, bytes, static_cast<std::size_t>(size));
  log.size += size;
  return SQLITE_OK;
}

template <auto kMethod, typename... Arguments>
int after_flush(sqlite3_file* file, Arguments... arguments) {
  Log& log = *log_of(file);
  const int code = log.flush(file);
  return code == SQLITE_OK ? (log.plain.*kMethod)(file, arguments...) : code;
}

// What has not been synced by now was rolled back.
int close_log(sqlite3_file* file) {
  file->pMethods = &log_of(file)->plain;
  delete log_of(file);
  return file->pMethods->xClose(file);
}

int open_file(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  const int code = below().xOpen(&below(), name, file, flags, granted);
  if (code != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return code;
  Log* const log = log_of(file) = new (std::nothrow) Log{*file->pMethods};
  if (log == nullptr) return SQLITE_NOMEM;
  log->gathering.xWrite = gather;
  log->gathering.xRead = after_flush<&sqlite3_io_methods::xRead>;
  log->gathering.xSync = after_flush<&sqlite3_io_methods::xSync>;
  log->gathering.xTruncate = after_flush<&sqlite3_io_methods::xTruncate>;
  log->gathering.xFileSize = after_flush<&sqlite3_io_methods::xFileSize>;
  log->gathering.xClose = close_log;
  file->pMethods = &log->gathering;
  return SQLITE_OK;
}

}  // namespace

const char* gathering_vfs() {
  static const char* const name = [] {
    static sqlite3_vfs vfs = below();
    vfs.zName = "weir-gathering";
    vfs.szOsFile += sizeof(Log*);
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, 0);
    return vfs.zName;
  }();
  return name;
}

}  // namespace weir::sqlite
