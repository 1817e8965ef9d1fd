// Counts each author's words in files named AUTHOR/BOOK.txt, and replaces the table word_count:
//
//     word_count 'books/*/*.txt' sqlite://books.db
//     word_count 'gs://BUCKET/books/*/*.txt' bigquery://PROJECT/DATASET
//
// It writes to postgresql://… too. job.yaml does the same without C++. The texts in books/ are made up.

#include <re2/re2.h>

#include <filesystem>
#include <iostream>

#include "tidemark/sinks/bigquery.hpp"
#include "tidemark/sinks/tables.hpp"
#include "tidemark/sources/files.hpp"
#include "tidemark/tidemark.hpp"

using namespace tidemark;

struct Line {
  std::string file;
  std::string line;
};
BOOST_DESCRIBE_STRUCT(Line, (), (file, line))

struct Use {
  std::string author;
  std::string word;
};
BOOST_DESCRIBE_STRUCT(Use, (), (author, word))

namespace {

std::vector<Use> words_of(const Line& line) {
  static const RE2 word(R"(([\pL\pM\pN_']+))");
  Use use{.author = std::filesystem::path(line.file).parent_path().filename()};
  std::vector<Use> uses;
  for (re2::StringPiece rest = line.line; RE2::FindAndConsume(&rest, word, &use.word);) uses.push_back(use);
  return uses;
}

bool is_telling(const Use& use) {
  static const RE2 stop_word("(?i)a|an|and|as|at|be|by|for|in|is|it|of|on|or|that|the|to|was|with");
  return !RE2::FullMatch(use.word, stop_word);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("usage: word_count GLOB DATABASE");
  const std::string books = argv[1];
  const std::string database = argv[2];
  const Mapping mapping{.fields = {{"file", "_file"}}};

  Pipeline pipeline;
  const auto counts = pipeline.read(files<Line>(books, {}, mapping))
                          .flat_map(words_of)
                          .filter(is_telling)
                          .key_by([](const Use& use) { return use; })
                          .combine(count());

  const std::vector<std::string> columns{"author", "word", "cnt"};
  const auto write_to = [&](const auto& table) { counts.write(table.columns(columns).only(columns)); };
  if (is_bigquery_uri(database)) {
    write_to(bigquery(parse_bigquery_uri(database, "word_count"), {.write = WriteMode::replace}));
  } else {
    write_to(sql_table(database, "word_count", {.write = WriteMode::replace}));
  }
  std::cout << pipeline.run().accepted << " lines\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
