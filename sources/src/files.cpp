#include "tidemark/sources/files.hpp"
