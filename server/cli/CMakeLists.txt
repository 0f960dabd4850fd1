find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

weir_add_library(cli
  SOURCES command.cpp interrupt.cpp parser.cpp retrier.cpp run.cpp session.cpp watch.cpp
          handlers.cpp health.cpp pools.cpp schedules.cpp server_commands.cpp
          display/cells.cpp display/printable.cpp display/progress.cpp display/table.cpp display/terminal.cpp
          display/words.cpp
          jobs/batch_outcome.cpp jobs/batches.cpp jobs/control.cpp jobs/filter.cpp jobs/jobs.cpp jobs/logs.cpp
          jobs/outcome.cpp jobs/pages.cpp
          load/command.cpp load/generator.cpp load/report.cpp load/schedule.cpp load/tally.cpp
          submit/batch_sender.cpp submit/input.cpp submit/order.cpp submit/payload_file.cpp submit/signature.cpp
          submit/submit.cpp
  PUBLIC weir::app weir::client weir::handlers
  PRIVATE Boost::headers CLI11::CLI11 fmt::fmt weir::store)

add_executable(weir main.cpp)
target_link_libraries(weir PRIVATE weir::cli)
weir_enable_warnings(weir)
