#pragma once

// All of the engine. Sources and sinks have headers of their own, and the test kit is in `tidemark/testing/`.

#include "tidemark/changes.hpp"
#include "tidemark/combiners.hpp"
#include "tidemark/counter.hpp"
#include "tidemark/live_status.hpp"
#include "tidemark/outline.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sighting.hpp"
#include "tidemark/state_report.hpp"
#include "tidemark/trace.hpp"
#include "tidemark/trigger.hpp"
#include "tidemark/windows.hpp"
