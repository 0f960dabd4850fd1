find_package(Boost 1.81 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)

weir_add_library(api
  SOURCES batch.cpp host.cpp job.cpp job_filter.cpp json_reader.cpp json_writer.cpp parse.cpp problem.cpp
    submission.cpp text.cpp time.cpp
  PRIVATE Boost::headers nlohmann_json::nlohmann_json ${CCTZ_LIBRARY})

add_subdirectory(client)
