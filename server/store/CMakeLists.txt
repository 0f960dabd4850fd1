find_package(Boost 1.81 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)

weir_add_library(store
  SOURCES
    store.cpp
    sql/batches.cpp sql/claims.cpp sql/database.cpp sql/deferred_work.cpp sql/dependencies.cpp
    sql/handler_rules.cpp sql/id_maker.cpp sql/job_codec.cpp
    sql/job_reads.cpp sql/job_rows.cpp sql/limits.cpp sql/output.cpp sql/pruning.cpp sql/readers.cpp sql/recovery.cpp
    sql/schedules.cpp sql/schema.cpp sql/sql_store.cpp sql/transaction.cpp sql/writer.cpp
    sqlite/connection.cpp sqlite/folder.cpp sqlite/folder_backend.cpp sqlite/format.cpp sqlite/gathering_vfs.cpp
    sqlite/sqlite_store.cpp
    postgres/connection.cpp postgres/format.cpp postgres/move_in.cpp postgres/node_backend.cpp
    postgres/postgres_store.cpp postgres/statement.cpp postgres/url.cpp
  PUBLIC weir::metrics weir::model
  PRIVATE Boost::headers PostgreSQL::PostgreSQL SQLite::SQLite3 weir::log)
