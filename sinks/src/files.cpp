#include "tidemark/sinks/files.hpp"
