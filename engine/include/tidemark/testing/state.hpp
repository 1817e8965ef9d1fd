#pragma once

#include "tidemark/checkpoint.hpp"

namespace tidemark::testing {

/// State that needs no disk, with a checkpoint after each batch. Runs that are given copies of the result
/// share it, so a test can stop one and resume with the next.
[[nodiscard]] StateOptions state_in_memory();

}  // namespace tidemark::testing
