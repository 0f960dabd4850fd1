#include "server/metrics/process.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace weir::metrics {
namespace {

constexpr Family kCpu{"process_cpu_seconds_total", Type::counter, "User and system CPU time used."};
constexpr Family kResident{"process_resident_memory_bytes", Type::gauge, "Resident memory."};
constexpr Family kVirtual{"process_virtual_memory_bytes", Type::gauge, "Virtual memory."};
constexpr Family kOpen{"process_open_fds", Type::gauge, "Open file descriptors."};
constexpr Family kMaxOpen{"process_max_fds", Type::gauge, "The limit on open file descriptors."};
constexpr Family kStart{"process_start_time_seconds", Type::gauge, "When the process started, in Unix time."};

void sample_cpu(const Sampler& sample) {
  timespec used{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  sample(kCpu, {}, in_seconds(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec)));
}

void sample_memory(const Sampler& sample) {
  double virtual_pages = 0;
  double resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages)) return;
  const auto page_size = static_cast<double>(::sysconf(_SC_PAGESIZE));
  sample(kVirtual, {}, virtual_pages * page_size);
  sample(kResident, {}, resident_pages * page_size);
}

void sample_descriptors(const Sampler& sample) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  sample(kMaxOpen, {}, static_cast<double>(limit.rlim_cur));
  // Since Linux 6.2 the folder's size is the count. Listing it takes milliseconds for each thousand.
  constexpr const char* kFolder = "/proc/self/fd";
  if (struct stat status{}; ::stat(kFolder, &status) == 0 && status.st_size > 0) {
    return sample(kOpen, {}, static_cast<double>(status.st_size));
  }
  std::error_code error;
  const std::filesystem::directory_iterator descriptors(kFolder, error);
  if (!error) sample(kOpen, {}, static_cast<double>(std::distance(descriptors, {})));
}

}  // namespace

void add_process_metrics(Registry& registry) {
  registry.on_scrape([started = now()](const Sampler& sample) {
    sample(kStart, {}, in_seconds(started.time_since_epoch()));
    sample_cpu(sample);
    sample_memory(sample);
    sample_descriptors(sample);
  });
}

}  // namespace weir::metrics
