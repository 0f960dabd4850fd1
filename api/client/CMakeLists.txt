find_package(CURL REQUIRED)

weir_add_library(client
  SOURCES client.cpp endpoint.cpp message.cpp poller.cpp transfer.cpp value.cpp
  PUBLIC weir::api
  PRIVATE CURL::libcurl)
