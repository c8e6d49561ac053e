// Tells `cliffless explain` what the runtime does. Everything is thread-safe and never fails. In a
// process that nobody explains, each call costs one test of a pointer.
#pragma once

#include "devices/device.hpp"
#include "record/file.hpp"

namespace cliffless::record {

/// Something that the reader of a report should know: "an array of 512 MiB keeps its layout, as the
/// host can read it". A text is kept once, and only the first few dozen texts are.
void remark(std::string_view text);

/// Times work that this thread does, from construction to destruction.
class Scope {
public:
  /// `address` stands for the data, so that a report can tell when the same data moves again.
  explicit Scope(Activity activity, std::uint64_t bytes = 0, std::uintptr_t address = 0);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  void add_bytes(std::uint64_t bytes) { bytes_ += bytes; }

private:
  Activity activity_;
  std::uint64_t bytes_;
  std::uintptr_t address_;
  std::uint64_t start_ = 0;
};

/// Counts and times a command, which may take several calls of its stream. It lives while those are
/// made:
///
///   const Command command(Activity::conversion, device, stream, bytes, address);
///   stream.launch(executable, closure, geometry, command.first_part());
class Command {
public:
  /// Records nothing.
  Command() = default;
  Command(Activity activity, const Device& device, const Stream& stream, std::uint64_t bytes,
          const void* address);
  /// A launch of the program's own.
  Command(Variant& variant, const Stream& stream, std::uint64_t items);

  /// The timing to give the stream for the first call, which may be the only one, and for the last.
  /// It may be null. `profile` gets the same times, as if the stream had been given that.
  std::shared_ptr<Timing> first_part(std::shared_ptr<Timing> profile = nullptr) const {
    return measurement_ ? part(0, std::move(profile)) : std::move(profile);
  }
  std::shared_ptr<Timing> last_part(std::shared_ptr<Timing> profile = nullptr) const {
    return measurement_ ? part(1, std::move(profile)) : std::move(profile);
  }

private:
  struct Measurement;

  void count(Variant* variant, Activity activity, bool on_gpu, const Stream& stream,
             std::uint64_t amount);
  std::shared_ptr<Timing> part(unsigned index, std::shared_ptr<Timing> profile) const;

  std::shared_ptr<Measurement> measurement_;
};

/// Comes before the first launch of a kernel that the runtime has made. With an `original`, it does
/// that one's work, and the original may be generated too. An internal kernel has none.
void note_generated_kernel(const KernelImage& generated, const KernelImage* original, Role role);

// These need is_on().

/// Null if there is no room. `encoded_inputs` is kept for the tool.
Variant* add_variant(const KernelImage& image, const Device& device, const Executable& executable,
                     std::string_view encoded_inputs);
/// Another form runs the variant's launches from now on.
void note_new_form(Variant& variant, std::string_view encoded_inputs);
/// A launch is being submitted. Until the next, all activities count toward this variant.
void note_submission(Variant* variant);
/// A host accessor that was made at this line needs so many bytes copied. A variant keeps the first
/// few lines.
void note_host_accessor(std::string_view file, unsigned line, bool writes, std::uint64_t bytes);
/// The host waits for a command.
void note_wait();
std::uint64_t waits_of_this_thread();
/// A variant keeps the first reason.
void note_unfused(Variant& variant, std::string_view reason);

/// Whether a launch of this size should replace the one that stands for its variant.
bool wants_sample(const Variant& variant, std::uint64_t items);
void keep_sample(Variant& variant, std::span<const std::byte> closure, const Geometry& geometry,
                 std::span<const Array> arrays);

} // namespace cliffless::record
