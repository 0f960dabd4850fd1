find_package(Boost 1.81 REQUIRED)

weir_add_library(app
  SOURCES
    check.cpp process_limits.cpp serve.cpp startup_log.cpp stores.cpp
  PUBLIC weir::config weir::handlers weir::store
  PRIVATE Boost::headers weir::http weir::log)
target_compile_definitions(weir_app PUBLIC WEIR_VERSION="${PROJECT_VERSION}")
