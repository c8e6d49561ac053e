#pragma once

namespace cliffless::explain {

inline constexpr const char* style_sheet = R"(
:root { color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --ink: #1c2330; --soft: #5b6676; --rule: #dfe3e9; --code: #f8f9fb;
  --bad: #b3261e; --bad-back: #fdeeec; --good: #17703f; --good-back: #e9f6ee;
  --minor: #7d5a00; --minor-back: #fcf5df }
@media (prefers-color-scheme: dark) { :root {
  --page: #12151b; --card: #1b2029; --ink: #e5e9f0; --soft: #9aa5b5; --rule: #313948; --code: #161a21;
  --bad: #ff968c; --bad-back: #3a2022; --good: #74d69b; --good-back: #172e22;
  --minor: #e9c463; --minor-back: #332b15 } }
.k1 { --c: #2f6fd0 } .k2 { --c: #d2601a } .k3 { --c: #14876f } .k4 { --c: #9550c4 }
.k5 { --c: #c73f78 } .k6 { --c: #77801a } .kernels { --c: #667286 }
.compilation { --c: #c3cad6 } .transfers { --c: #e6bb3c } .shared { --c: #f0958a }
.layout { --c: #62c4dc }

* { box-sizing: border-box }
body { margin: 0 auto; padding: 20px; max-width: 1180px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font: 600 20px/1.3 ui-monospace, monospace }
h2 { margin: 0 0 8px; font-size: 15px }
p { margin: 4px 0 }
a { color: inherit; text-decoration: none }
a:hover { text-decoration: underline }
.soft, h1 span { color: var(--soft); font-weight: 400 }
section { margin: 14px 0; padding: 14px 18px; min-width: 0; background: var(--card);
  border: 1px solid var(--rule); border-radius: 8px }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr));
  gap: 14px; margin: 14px 0 }
.pair section { margin: 0 }
.bad { --tone: var(--bad); --back: var(--bad-back) }
.good { --tone: var(--good); --back: var(--good-back) }
.minor { --tone: var(--minor); --back: var(--minor-back) }
.verdict, .finding { margin: 10px 0; padding: 8px 12px; background: var(--back);
  border-left: 4px solid var(--tone); border-radius: 4px }
.verdict { font-size: 15px; font-weight: 600 }
.finding b, .done b { color: var(--tone) }

table { width: 100%; border-collapse: collapse }
.times td { padding: 4px 8px 4px 0; border-top: 1px solid var(--rule); vertical-align: baseline }
.times td:first-child { padding-left: 27px }
.times .key { margin-left: -27px }
.times td:nth-child(2) { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.times td:nth-child(3) { width: 22%; padding-right: 0 }
.times small { display: block; color: var(--soft) }
.key { display: inline-block; min-width: 20px; height: 20px; margin-right: 7px; vertical-align: -5px;
  border-radius: 10px; background: var(--c); color: #fff; font: 600 12px/20px system-ui, sans-serif;
  text-align: center }
a .key, h2 .key { vertical-align: baseline }
.bar { height: 8px; min-width: 1px; border-radius: 2px; background: var(--c) }
.kernel h2 { display: flex; gap: 12px; justify-content: space-between }
.kernel h2 .soft { white-space: nowrap }

svg { display: block; width: 100% }
.scroll { overflow-x: auto }
.timeline { min-width: 760px }
svg text { fill: var(--soft); font-size: 12px }
svg .middle { text-anchor: middle } svg .end { text-anchor: end }
svg .limit { fill: var(--ink); font-weight: 600 } svg .rank { fill: #fff; font-weight: 600 }
svg .grid { stroke: var(--rule) } svg .gap { stroke: var(--soft); stroke-dasharray: 2 3 }
svg .roof { stroke: var(--ink); stroke-width: 2; stroke-linecap: round }
svg rect, svg circle { fill: var(--c) } svg circle { stroke: var(--card); stroke-width: 1.5 }

.source { margin-top: 10px; border: 1px solid var(--rule); border-radius: 6px; background: var(--code);
  font: 12.5px/1.5 ui-monospace, monospace }
.source th { padding: 3px 10px; color: var(--soft); text-align: left; font-weight: 400;
  border-block: 1px solid var(--rule) }
.source th span { float: right }
.source tr:first-child th { border-top: 0 }
.source td { padding: 0 8px; white-space: pre; color: var(--soft); text-align: right;
  vertical-align: top }
.source td:last-child { width: 100%; color: var(--ink); text-align: left;
  white-space: pre-wrap }
.source tr[class] { background: var(--back) }
.source em { float: right; margin: 2px 0 0 2ch; color: var(--tone);
  font: 600 12px system-ui, sans-serif }
)";

} // namespace cliffless::explain
