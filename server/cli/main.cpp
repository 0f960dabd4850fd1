#include "server/cli/run.hpp"

int main(int argc, char** argv) { return weir::cli::run(argc, argv); }
