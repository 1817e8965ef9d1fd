#pragma once

// All of the engine. Sources and sinks have headers of their own, and the test kit is in `tidemark/testing/`.

#include "tidemark/combiners.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/state_report.hpp"
#include "tidemark/trigger.hpp"
#include "tidemark/windows.hpp"
