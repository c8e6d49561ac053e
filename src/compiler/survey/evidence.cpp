#include "compiler/survey/evidence.hpp"

#include "compiler/interface/source_marks.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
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

void Evidence::add(Obstacle obstacle, const SourceLine& line, double cost) {
  std::vector<Exhibit>& exhibits = exhibits_[obstacle.kind];
  const auto known =
      find_if(exhibits, [&](const Exhibit& other) { return other.line.line == line.line; });
  if (known == exhibits.end())
    exhibits.push_back({std::move(obstacle), line, cost});
  else
    known->cost += cost;
}

std::vector<Obstacle> Evidence::obstacles(double instructions) const {
  std::multimap<double, Obstacle, std::greater<>> by_cost;
  for (auto [kind, exhibits] : exhibits_) {
    std::ranges::sort(exhibits, {},
                      [](const Exhibit& one) { return std::pair(-one.cost, one.line.line); });
    Obstacle obstacle = exhibits.front().obstacle;
    double cost = 0;
    for (const Exhibit& exhibit : exhibits) {
      cost += exhibit.cost;
      if (!exhibit.line.line.empty() && obstacle.lines.size() < most_lines &&
          exhibit.cost >= least_share * exhibits.front().cost)
        obstacle.lines.push_back(exhibit.line);
    }
    if (cost >= least_share * instructions) by_cost.emplace(cost, std::move(obstacle));
  }
  const auto sorted = make_second_range(by_cost);
  return {sorted.begin(), sorted.end()};
}

} // namespace cliffless
