find_package(CURL 7.87 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)

weir_add_library(handlers
  SOURCES
    builtins.cpp command.cpp command_line.cpp command_run.cpp confined_path.cpp factory.cpp failed_start.cpp
    function_handler.cpp http_session.cpp idle_sessions.cpp lease.cpp parameters.cpp payload_fields.cpp
    pipe.cpp process_tree.cpp program.cpp program_output.cpp results.cpp script_arguments.cpp
    supervisor_process.cpp supervisor_protocol.cpp supervisors.cpp system.cpp webhook.cpp webhook_signer.cpp
    worker.cpp worker_crew.cpp worker_keeper.cpp worker_process.cpp worker_protocol.cpp worker_run.cpp
  PUBLIC weir::api weir::config
  PRIVATE CURL::libcurl OpenSSL::Crypto ${RE2_LIBRARY} Threads::Threads)
