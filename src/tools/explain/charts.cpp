#include "tools/explain/html.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>

namespace cliffless::explain {
namespace {

constexpr std::size_t max_points = 24, max_tracks = 12;

/// Maps a stretch of values to one of pixels.
struct Axis {
  double low, high, first_pixel, last_pixel;

  double operator()(double value) const {
    const double pixel = first_pixel + (value - low) / (high - low) * (last_pixel - first_pixel);
    return std::round(pixel * 10) / 10;
  }
};

void line(std::ostream& out, const char* style, double x1, double y1, double x2, double y2) {
  out << "<line class=" << style << " x1=" << x1 << " y1=" << y1 << " x2=" << x2 << " y2=" << y2
      << " />\n";
}

void label(std::ostream& out, const char* style, double x, double y, const std::string& text) {
  out << "<text class='" << style << "' x=" << x << " y=" << y << ">" << escaped(text)
      << "</text>\n";
}

/// In decimal logarithms.
struct Point {
  std::size_t kernel;
  double intensity, speed;
};

std::vector<Point> points_of(const Report& report, std::size_t device) {
  std::vector<Point> points;
  for (std::size_t index = 0; index < std::min(report.kernels.size(), max_points); ++index) {
    const KernelReport& kernel = report.kernels[index];
    if (kernel.device == device && kernel.operations_each > 0 && kernel.bytes_each > 0 &&
        kernel.main.seconds_each > 0)
      points.push_back({index, std::log10(*kernel.operations_each / *kernel.bytes_each),
                        std::log10(*kernel.operations_each / kernel.main.seconds_each)});
  }
  return points;
}

/// How far each marker is moved to the right, so that it hides no costlier kernel's.
std::vector<double> shifts_of(const std::vector<Point>& points, const Axis& x, const Axis& y) {
  constexpr double clearance = 20, greatest_shift = 3 * clearance;
  std::vector<double> shifts(points.size());
  const auto hides_another = [&](std::size_t i) {
    for (std::size_t other = 0; other < i; ++other)
      if (std::hypot(x(points[i].intensity) + shifts[i] - x(points[other].intensity) -
                         shifts[other],
                     y(points[i].speed) - y(points[other].speed)) < clearance)
        return true;
    return false;
  };
  for (std::size_t i = 0; i < points.size(); ++i)
    while (shifts[i] < greatest_shift && hides_another(i)) shifts[i] += clearance;
  return shifts;
}

std::string power_of_ten(int exponent) {
  return exponent >= 0 ? number(std::llround(std::pow(10, exponent)))
                       : "0." + std::string(-exponent - 1, '0') + "1";
}

/// Spans that run into each other at the chart's resolution.
struct Bar {
  double left = 0, right = 0, seconds = 0;
  std::uint64_t count = 0;
};

struct Track {
  std::string name;
  std::map<std::pair<Activity, std::optional<std::size_t>>, std::vector<Bar>> bars;
};

llvm::SmallVector<Track, 0> tracks_of(const Report& report, const Axis& x) {
  std::map<std::tuple<std::uint32_t, bool, std::uint32_t>, Track> tracks;
  std::map<std::uint32_t, unsigned> queues;
  for (const SpanRecord& span : report.spans) {
    Track& track = tracks[{span.process, !span.is_on_host, span.is_on_host ? 0 : span.track}];
    if (track.name.empty())
      track.name = (report.processes > 1 ? std::to_string(span.process) + " " : "") +
                   (span.is_on_host ? "Host" : "Queue " + number(++queues[span.process]));
    auto& bars =
        track
            .bars[{span.activity, span.activity == Activity::kernel ? span.variant : std::nullopt}];
    if (bars.empty() || x(span.start) > bars.back().right + 0.5) bars.push_back({x(span.start)});
    Bar& bar = bars.back();
    bar.right = std::max({bar.right, x(span.end), bar.left + 0.6});
    bar.seconds += span.end - span.start;
    ++bar.count;
  }
  auto all = llvm::to_vector<0>(llvm::make_second_range(tracks));
  std::ranges::sort(all, {}, &Track::name);
  return all;
}

/// A bar is as opaque as it is full, so that a thousand instants do not hide the long work between.
double opacity_of(const Bar& bar, const Axis& x) {
  const double filled = bar.seconds / (x.high - x.low) * (x.last_pixel - x.first_pixel);
  return std::round(100 * std::clamp(filled / (bar.right - bar.left), 0.15, 1.0)) / 100;
}

/// 1, 2 or 5 times a power of ten, for four to ten ticks.
double tick_for(double length) {
  const double power = std::pow(10, std::floor(std::log10(length / 4)));
  return power * (length / power >= 20 ? 5 : length / power >= 8 ? 2 : 1);
}

} // namespace

void draw_roofline(const Report& report, std::size_t device, std::ostream& out) {
  const PeakRates& rates = *report.devices[device].peak;
  const double peak = std::log10(rates.operations_per_second),
               slope = std::log10(rates.bytes_per_second);
  const double ridge = peak - slope;
  const std::vector<Point> points = points_of(report, device);
  Axis x{std::floor(ridge - 1.3), std::ceil(ridge + 0.8), 86, 548},
      y{peak - 1, peak + 0.3, 256, 12};
  for (const Point& point : points) {
    x.low = std::min(x.low, std::floor(point.intensity - 0.1));
    x.high = std::max(x.high, std::ceil(point.intensity + 0.1));
    y.low = std::min(y.low, point.speed - 0.15);
    y.high = std::max(y.high, point.speed + 0.2);
  }
  y.low = std::floor(std::min(y.low, slope + x.low));

  out << "<svg class=roofline viewBox='0 0 570 300' role=img aria-label='Roofline plot'>\n";
  for (int power = int(x.low); power <= x.high; ++power) {
    line(out, "grid", x(power), y.first_pixel, x(power), y.last_pixel);
    label(out, "middle", x(power), y.first_pixel + 16, power_of_ten(power));
  }
  for (int power = int(y.low); power <= y.high; ++power) {
    line(out, "grid", x.first_pixel, y(power), x.last_pixel, y(power));
    label(out, "end", x.first_pixel - 8, y(power) + 4, scaled(std::pow(10, power), "op/s"));
  }
  label(out, "middle", (x.first_pixel + x.last_pixel) / 2, 294,
        "operations for each byte that the kernel needs (estimated)");
  line(out, "roof", x.first_pixel, y(slope + x.low), x(ridge), y(peak));
  line(out, "roof", x(ridge), y(peak), x.last_pixel, y(peak));
  label(out, "end limit", x.last_pixel - 4, y(peak) + 16,
        scaled(rates.operations_per_second, "op/s"));
  label(out, "end limit", x(ridge - 0.25) - 6, y(peak - 0.25) - 6,
        scaled(rates.bytes_per_second, "B/s"));

  const std::vector<double> shifts = shifts_of(points, x, y);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double across = x(points[i].intensity), up = y(points[i].speed);
    line(out, "gap", across, up, across,
         std::min(up, y(std::min(peak, slope + points[i].intensity))));
    if (shifts[i] > 0) line(out, "gap", across, up, across + shifts[i], up);
  }
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Point& point = points[i];
    const KernelReport& kernel = report.kernels[point.kernel];
    const double across = x(point.intensity) + shifts[i], up = y(point.speed);
    out << "<a href='#kernel-" << point.kernel + 1 << "'><title>" << escaped(kernel.name) << "\n"
        << escaped(memory_summary(kernel)) << "</title><circle class=" << colour_of(point.kernel)
        << " cx=" << across << " cy=" << up
        << " r=" << std::round(8 + 5 * std::sqrt(report.share_of(kernel))) << " />";
    label(out, "middle rank", across, up + 4, number(point.kernel + 1));
    out << "</a>\n";
  }
  out << "</svg>\n";
}

void draw_timeline(const Report& report, std::ostream& out) {
  constexpr double pitch = 26;
  const double start = report.spans.front().start;
  const double end =
      std::max(std::ranges::max(report.spans, {}, &SpanRecord::end).end, start + 1e-6);
  const Axis x{start, end, report.processes > 1 ? 130.0 : 70.0, 1070};
  llvm::SmallVector<Track, 0> tracks = tracks_of(report, x);
  const std::size_t hidden = tracks.size() - std::min(tracks.size(), max_tracks);
  tracks.resize(tracks.size() - hidden);
  const double bottom = pitch * double(tracks.size());

  out << "<svg class=timeline viewBox='0 0 1100 " << bottom + 22
      << "' role=img aria-label=Timeline>\n";
  const double tick = tick_for(end - start);
  for (auto step = std::int64_t(std::ceil(start / tick)); double(step) * tick <= end; ++step) {
    const double at = double(step) * tick;
    line(out, "grid", x(at), 0, x(at), bottom);
    label(out, "middle", x(at), bottom + 16,
          end - start < start / 20 ? "+" + time_text(at - start) : time_text(at));
  }
  if (hidden > 0) label(out, "start", 0, bottom + 16, "and " + number(hidden) + " more");
  double top = 0;
  for (const Track& track : tracks) {
    label(out, "start", 0, top + 17, track.name);
    for (const auto& [what, bars] : track.bars) {
      const auto [activity, kernel] = what;
      for (const Bar& bar : bars)
        out << "<rect class=" << (kernel ? colour_of(*kernel) : colour_of(category_of(activity)))
            << " x=" << bar.left << " y=" << top + 3 << " width=" << bar.right - bar.left
            << " height=20 opacity=" << opacity_of(bar, x) << "><title>"
            << escaped(kernel ? report.kernels[*kernel].name : name_of(activity)) << ": "
            << (bar.count > 1 ? number(bar.count) + " in " : "") << time_text(bar.seconds)
            << "</title></rect>\n";
    }
    top += pitch;
  }
  out << "</svg>\n";
}

} // namespace cliffless::explain
