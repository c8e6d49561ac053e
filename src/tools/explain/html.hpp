// What the page and its charts share.
#pragma once

#include "tools/explain/phrases.hpp"

namespace cliffless::explain {

/// Makes any bytes text, both between tags and in a quoted attribute.
std::string escaped(std::string_view text);

/// The style sheet's class for the colour of a kernel, by its rank, or of another kind of activity.
std::string colour_of(std::size_t kernel);
std::string colour_of(Category category);

/// Both write SVG. The roofline is that of one device, whose peak rates must be known.
void draw_roofline(const Report& report, std::size_t device, std::ostream& out);
void draw_timeline(const Report& report, std::ostream& out);

} // namespace cliffless::explain
