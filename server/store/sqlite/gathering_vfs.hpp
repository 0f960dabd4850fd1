#pragma once

namespace weir::sqlite {

// The name of a file system layer that gathers the writes to a log until it is synced. SQLite makes two
// system calls for each page, and those would be a quarter of a small commit's work.
//
// It is only for a connection with `synchronous = FULL`, which syncs a commit before readers hear of it,
// and with the default of powersafe overwrite, without which SQLite pads the log after that sync.
const char* gathering_vfs();

}  // namespace weir::sqlite
