#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

/// How strongly a signal oscillates at a frequency, which is in cycles for each sample.
inline double strength(const std::vector<float>& signal, double frequency) {
  const double pi = std::acos(-1.0);
  std::complex<double> total;
  for (std::size_t t = 0; t < signal.size(); ++t) {
    // Fading the signal in and out keeps one resonance from spilling over the others.
    const double fade = std::pow(std::sin(pi * t / signal.size()), 2);
    total += fade * signal[t] * std::polar(1.0, 2 * pi * frequency * t);
  }
  return std::abs(total);
}

/// The frequency of the first clear peak in the spectrum below `highest`, or zero.
inline double lowest_resonance(const std::vector<float>& signal, double highest) {
  constexpr int samples = 256;
  const double spacing = highest / samples;
  std::vector<double> spectrum(samples);
  for (int i = 0; i < samples; ++i) spectrum[i] = strength(signal, i * spacing);

  const double noise = 0.1 * *std::max_element(spectrum.begin(), spectrum.end());
  for (int i = 1; i + 1 < samples; ++i) {
    const double left = spectrum[i - 1], top = spectrum[i], right = spectrum[i + 1];
    // The peak is that of the parabola through these three.
    if (top > noise && top > left && top >= right)
      return (i + 0.5 * (left - right) / (left - 2 * top + right)) * spacing;
  }
  return 0;
}
