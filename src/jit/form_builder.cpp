#include "jit/form_builder.hpp"

#include "jit/compilation.hpp"
#include "record/recorder.hpp"
#include "record/remarks.hpp"

#include <llvm/Support/FormatVariadic.h>

#include <set>

namespace cliffless {
namespace {

void remark(const std::string& text) {
  static auto* const remarks = new Remarks("forms.txt");
  if (Remarks::have_readers()) remarks->add(text);
}

void remark_on_failure(const std::exception& error) {
  remark(std::string("a form that might be faster failed to build, and is left out: ") +
         error.what());
}

/// As FormSelector promises.
bool can_stand_in(const LaunchPlan& other, const LaunchPlan& first) {
  return other.state_size == 0 &&
         other.stack_bytes <= std::max(first.stack_bytes, FormSelector::assured_stack_bytes);
}

} // namespace

/// The other forms of one variant. There is at most one for each Alternative.
class FormBuilder::Challengers final : public Tuner::Builder {
public:
  Challengers(const FormBuilder& of, const Executable& first, const std::string& code)
      : of_(of.compiler_, of.source_, of.facts_, of.device_), first_(first),
        seen_{std::hash<std::string>()(code)} {}

  bool post(std::function<void()> job) noexcept override try {
    return post_to_compiler_threads(std::move(job));
  } catch (const std::exception&) {
    return false;
  }

  Tuner::Form build(Alternatives alternatives) noexcept override try {
    const CompiledKernel code =
        of_.compiler_.compile(of_.source_, of_.facts_with(alternatives), of_.device_);
    if (!can_stand_in(code.plan, first_.plan) ||
        !seen_.insert(std::hash<std::string>()(code.code)).second)
      return {nullptr, code.build_ns};
    return {loaded_.emplace_back(of_.device_.load(code, of_.source_.readable_name)).get(),
            code.build_ns};
  } catch (const std::exception& error) {
    remark_on_failure(error);
    return {};
  }

  void conclude(const Tuner::Outcome& outcome) noexcept override try {
    of_.compiler_.remember(of_.source_, of_.facts_, of_.device_, outcome.progress);
    if (!outcome.is_taken) return;
    remark(llvm::formatv("kernel {0} was timed, and takes {1:F2} times as long with {2}, so it now "
                         "runs that way",
                         of_.source_.name, outcome.ratio.value_or(1),
                         traits_of(outcome.alternative).description));
    if (first_.recorded)
      record::note_new_form(*first_.recorded,
                            of_.compiler_.encoded_inputs(
                                of_.source_, of_.facts_with(outcome.progress.taken), of_.device_));
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
    // A later run will time it again.
  }

private:
  const FormBuilder of_;
  const Executable& first_;
  std::set<std::size_t> seen_; ///< An alternative may change nothing in the code.
  std::vector<std::unique_ptr<Executable>> loaded_;
};

Facts FormBuilder::facts_with(Alternatives alternatives) const {
  Facts facts = facts_;
  facts.alternatives = alternatives;
  facts.is_hot |= !alternatives.empty();
  return facts;
}

bool FormBuilder::look_in_cache() noexcept try {
  progress_ = compiler_.find_progress(source_, facts_, device_);
  cached_ = compiler_.find_cached(
      source_, facts_with(progress_ ? progress_->taken : Alternatives()), device_);
  return cached_.has_value();
} catch (const std::exception&) {
  return false;
}

std::unique_ptr<Executable> FormBuilder::build(const KernelImage& image) const {
  Facts facts = facts_with(progress_ ? progress_->taken : Alternatives());
  try {
    const CompiledKernel code = cached_ ? *cached_ : compiler_.compile(source_, facts, device_);
    std::unique_ptr<Executable> executable = load(code, facts, image);
    const TuningProgress progress = progress_.value_or(TuningProgress{{}, code.plan.alternatives});
    if (compiler_.tunes_on(device_) && !progress.untried.empty())
      executable->selector =
          std::make_unique<Tuner>(Tuner::Form{executable.get(), code.build_ns}, progress,
                                  std::make_unique<Challengers>(*this, *executable, code.code));
    return executable;
  } catch (const std::exception& error) {
    if (!facts.is_hot) throw;
    remark_on_failure(error);
  }
  facts = facts_;
  facts.is_hot = false;
  return load(compiler_.compile(source_, facts, device_), facts, image);
}

std::unique_ptr<Executable> FormBuilder::load(const CompiledKernel& code, const Facts& facts,
                                              const KernelImage& image) const {
  std::unique_ptr<Executable> executable = device_.load(code, source_.readable_name);
  if (record::is_on())
    executable->recorded = record::add_variant(image, device_, *executable,
                                               compiler_.encoded_inputs(source_, facts, device_));
  return executable;
}

} // namespace cliffless
