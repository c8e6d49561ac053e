#include "compiler/survey/obstacles.hpp"

#include "compiler/interface/source_marks.hpp"

#include <llvm/IR/Instruction.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::size_t most_lines = 4;
constexpr double least_share = 0.1;

SourceLine own_line(const Value* value) {
  const auto* instruction = dyn_cast<Instruction>(value);
  SourceLine found;
  for (const DILocation* at = instruction ? instruction->getDebugLoc().get() : nullptr; at;
       at = at->getInlinedAt()) {
    if (is_in_library(*at->getScope())) continue;
    if (at->getLine() == 0 && found.line.empty()) return {};
    if (at->getLine() == 0) continue;
    (found.line.empty() ? found.line : found.called_from) =
        (at->getFilename() + ":" + Twine(at->getLine())).str();
  }
  if (found.called_from == found.line) found.called_from.clear();
  return found;
}

} // namespace

SourceLine line_of(const Instruction& instruction) {
  SmallVector<const Value*> candidates{&instruction};
  append_range(candidates, instruction.operand_values());
  append_range(candidates, instruction.users());
  for (const Value* candidate : candidates)
    if (SourceLine found = own_line(candidate); !found.line.empty()) return found;
  return {};
}

void ObstacleCollector::add(Obstacle obstacle, const SourceLine& line, double cost) {
  std::vector<Occurrence>& occurrences = occurrences_[obstacle.kind];
  const auto known =
      find_if(occurrences, [&](const Occurrence& other) { return other.line.line == line.line; });
  if (known == occurrences.end())
    occurrences.push_back({std::move(obstacle), line, cost});
  else
    known->cost += cost;
}

std::vector<Obstacle> ObstacleCollector::obstacles(double instructions) const {
  std::multimap<double, Obstacle, std::greater<>> by_cost;
  for (auto [kind, occurrences] : occurrences_) {
    std::ranges::sort(occurrences, {},
                      [](const Occurrence& one) { return std::pair(-one.cost, one.line.line); });
    Obstacle obstacle = occurrences.front().obstacle;
    double cost = 0;
    for (const Occurrence& occurrence : occurrences) {
      cost += occurrence.cost;
      if (!occurrence.line.line.empty() && obstacle.lines.size() < most_lines &&
          occurrence.cost >= least_share * occurrences.front().cost)
        obstacle.lines.push_back(occurrence.line);
    }
    if (cost >= least_share * instructions) by_cost.emplace(cost, std::move(obstacle));
  }
  const auto sorted = make_second_range(by_cost);
  return {sorted.begin(), sorted.end()};
}

} // namespace cliffless
