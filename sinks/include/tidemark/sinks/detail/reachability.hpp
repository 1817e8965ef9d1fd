#pragma once

#include <string>

#include "tidemark/io/kafka.hpp"

// Whether a server would let a run in. These only connect: they look at no table and no topic of the job.

namespace tidemark::sinks::detail {

/// For a `postgresql://` address. Throws `Error`.
void require_database_answers(const std::string& uri);

/// Throws `Error`.
void require_brokers_answer(const KafkaConnection& connection);

}  // namespace tidemark::sinks::detail
