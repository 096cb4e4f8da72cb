#pragma once

#include <string_view>

namespace fairlead::sim {

inline constexpr std::string_view kStyleSheet = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1a2230; --faint: #5b6677; --rule: #e2e6ec;
  --a: #1a2230; --b: #8a2fb5; --alarm: #b42318;
  --c0: #3b7ddd; --c1: #f0983a; --c2: #2fa88a; --c3: #d9587a; --c4: #8b6fd6; --c5: #c4b030;
  --c6: #4bbbd9; --rest: #9aa4b2;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f131a; --card: #181e28; --ink: #e4e9f0; --faint: #98a3b3; --rule: #2a3341;
    --a: #e4e9f0; --b: #d9a3ff; --alarm: #ff8f85;
    --c0: #5a97ee; --c1: #eda04d; --c2: #3fbb9b; --c3: #e5718f; --c4: #a189e6; --rest: #6b7686;
  }
}
* { box-sizing: border-box }
body {
  margin: 0 auto; padding: 32px 24px 48px; max-width: 1200px;
  background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif;
}
h1 { margin: 0; font-size: 26px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 16px }
h3 { margin: 12px 0 0; font-size: 13px; font-weight: 600; overflow-wrap: anywhere }
p { margin: 2px 0 0; color: var(--faint) }
header p:first-child { font-size: 12px; letter-spacing: .08em; text-transform: uppercase }
section, dl div { background: var(--card); border: 1px solid var(--rule); border-radius: 10px }
section { margin-top: 16px; padding: 18px 20px; overflow-x: auto; break-inside: avoid }
section.alarm { border-color: var(--alarm) }
section.alarm h2 { color: var(--alarm) }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 12px; margin: 20px 0 0 }
dl div { padding: 12px 14px }
dt { color: var(--faint); font-size: 12px }
dd { margin: 0; font-size: 22px; font-weight: 600 }
dd small { margin-right: 8px; font-size: 12px }
dd, td, text { font-variant-numeric: tabular-nums }
.A { color: var(--a) }
.B { color: var(--b) }
.for-a { color: var(--a); font-weight: 600 }
.for-b { color: var(--b); font-weight: 600 }
table { width: 100%; margin-top: 10px; border-collapse: collapse; white-space: nowrap }
th, td { padding: 6px 0 6px 10px; text-align: right }
thead th { color: var(--faint); font-size: 12px; font-weight: 500 }
thead th[colspan] { text-align: center }
tr > :first-child { padding-left: 0; text-align: left }
td.A, th.A { padding-left: 22px }
td.A { border-left: 1px solid var(--rule) }
td.B, th.B { text-align: left }
tbody tr { border-top: 1px solid var(--rule) }
tbody tr:hover { background: var(--page) }
tbody th { font-weight: 500 }
ul { margin: 8px 0 0; padding-left: 18px; overflow-wrap: anywhere }
li { margin-top: 4px }
.plots { display: grid; gap: 0 24px; min-width: 600px }
.plots.two { grid-template-columns: 1fr 1fr }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 8px 0; color: var(--ink); font-size: 12px }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; background: var(--c) }
.legend i.line { width: 16px; height: 3px; border-top: 2px solid var(--c); border-radius: 0; background: none; vertical-align: middle }
.legend i.dashed { border-top-style: dashed }
svg { display: block; width: 100% }
text { fill: var(--faint); font-size: 11px }
.grid { stroke: var(--rule) }
.area { fill: var(--c); fill-opacity: .88 }
.area:hover { fill-opacity: 1 }
.line { fill: none; stroke: var(--c); stroke-width: 1.6; stroke-linejoin: round }
.dashed { stroke-width: 1.3; stroke-dasharray: 4 3 }
.c0 { --c: var(--c0) } .c1 { --c: var(--c1) } .c2 { --c: var(--c2) } .c3 { --c: var(--c3) }
.c4 { --c: var(--c4) } .c5 { --c: var(--c5) } .c6 { --c: var(--c6) }
.rest { --c: var(--rest) } .ink { --c: var(--ink) }
)css";

}  // namespace fairlead::sim
