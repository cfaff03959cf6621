"""How the printable report looks, on a screen and on paper."""

import base64
import hashlib

STYLE = """
@page {
  margin: 14mm 14mm 16mm;
  @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 8pt sans-serif; }
}
* { box-sizing: border-box; margin: 0; }
html { font: 8.5pt/1.25 Inter, system-ui, sans-serif; color: #171b24; background: #fff; print-color-adjust: exact; }
body { font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
@media screen {
  html { font-size: 14px; }
  body { max-width: 900px; margin: auto; padding: 24px 16px; }
  .table { overflow-x: auto; }
  section { content-visibility: auto; contain-intrinsic-size: auto 900px; }
}
h1 { font-size: 1.9rem; }
h2 { font-size: 1.4rem; }
h3 { margin: 1.1em 0 0.25em; font-size: 1.05rem; break-after: avoid; }
a { color: inherit; }
p { margin-top: 0.3em; }
header, body > .table { margin-bottom: 1.2em; }
section { margin-top: 2.4em; }
section, .head, section .table, tr, footer { break-inside: avoid; }
.soft, th { color: #596273; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 0.06em 0.5em; border-bottom: 0.5px solid #d5d9e2; text-align: left; vertical-align: top; }
th { border-bottom-color: #596273; font-weight: 600; white-space: nowrap; }
.n { text-align: right; }
.n, .t { white-space: nowrap; }
.remarked { break-after: avoid; }
.remarked td { border-bottom: 0; }
.remark { padding: 0 0.5em 0.3em 2em; }
tr.bad { background: #fdeeed; }
tr.bad b { color: #b3231b; }
footer { margin-top: 2em; }
.sign { display: flex; gap: 3em; margin-top: 4em; }
.sign span { flex: 1; padding-top: 0.2em; border-top: 0.5px solid #171b24; }
svg { display: block; width: 100%; margin-top: 0.5em; font-size: 10px; fill: #596273; }
path { fill: none; }
.grid { stroke: #e0e3ea; stroke-width: 0.7; }
.line { stroke: #2f62d9; stroke-width: 1.1; stroke-linecap: round; stroke-linejoin: round; }
.limit { stroke: #c4281f; stroke-dasharray: 5 4; }
.alarm { fill: #c4281f; opacity: 0.16; }
.gap { fill: #596273; opacity: 0.16; }
"""

POLICY = f"default-src 'none'; style-src 'sha256-{base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()}'"
"""The report's content security policy: it runs nothing, and loads nothing."""
