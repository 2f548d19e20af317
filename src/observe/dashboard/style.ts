export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f3f5f8; --card: #fff; --line: #e1e6ec; --text: #16212e; --dim: #5b6979;
  --accent: #1769c4; --good: #14794f; --warn: #a85a00; --bad: #c22d34;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e141b; --card: #171f29; --line: #283443; --text: #e3eaf2; --dim: #93a2b4;
    --accent: #62abf7; --good: #4cc790; --warn: #f0a94a; --bad: #f7797f;
  }
}
* { box-sizing: border-box; }
[hidden], p:empty { display: none !important; }
body { max-width: 1400px; margin: auto; padding: 0 20px 32px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 12px; min-height: 56px; }
h1 { margin: 0; font-size: 19px; }
h2 { margin: 0 0 10px; font-size: 14px; }
h3 { margin: 0; font-size: 15px; overflow-wrap: anywhere; }
p { margin: 6px 0; overflow-wrap: anywhere; }
small { margin-left: 6px; font-size: 12px; font-weight: 400; }
small, th, .dim { color: var(--dim); }
.good { color: var(--good); } .warn { color: var(--warn); } .bad { color: var(--bad); }
#status { margin-left: auto; }
#status:not(:empty)::before { content: '● '; }

main { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 12px; }
main.stale { opacity: 0.55; }
.wide { grid-column: 1 / -1; }
@media (max-width: 860px) { .half { grid-column: 1 / -1; } }
.card { padding: 14px 16px; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
#tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; }
#tiles b { display: block; font-size: 26px; font-weight: 600; line-height: 1.2; }

#findings { display: grid; gap: 8px; }
.finding { --tone: var(--good); padding: 10px 16px; border-left: 4px solid var(--tone); }
.finding p { margin: 2px 0 0; }
.finding.serious { --tone: var(--bad); } .finding.warning { --tone: var(--warn); }
.finding.notice { --tone: var(--accent); } .finding.ended { --tone: var(--dim); }
.severity { margin-right: 10px; color: var(--tone); font-size: 11px; letter-spacing: 0.06em; text-transform: uppercase; }

svg { display: block; width: 100%; height: 140px; }
svg text { fill: var(--dim); font-size: 11px; }
svg line { stroke: var(--line); }
svg .curve { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; }
svg .area { fill: currentColor; opacity: 0.12; }
svg rect { fill: transparent; } svg rect:hover { fill: currentColor; opacity: 0.25; }
#hit-chart { color: var(--good); } #load-chart { color: var(--accent); }

.table { max-height: 360px; overflow: auto; }
#invalidations { max-height: 310px; }
#fields { max-height: 480px; }
table { width: 100%; border-collapse: collapse; }
th { position: sticky; top: 0; background: var(--card); font-size: 12px; font-weight: 500; text-align: left; }
th, td { padding: 5px 14px 5px 0; border-bottom: 1px solid var(--line); white-space: nowrap; }
tr:last-child td { border: 0; }
th:last-child, td:last-child { padding-right: 0; }
.number { text-align: right; }
td.loose { min-width: 140px; white-space: normal; }
code, .tag, textarea { font: 12.5px/1.5 ui-monospace, monospace; }
.tag { display: inline-block; margin: 1px 4px 1px 0; padding: 0 6px; border: 1px solid var(--line); border-radius: 4px;
  background: var(--page); overflow-wrap: anywhere; unicode-bidi: isolate; }
.bar { display: inline-block; width: 90px; height: 6px; margin-left: 8px; border-radius: 3px; overflow: hidden;
  background: var(--line); vertical-align: middle; }
.bar i { display: block; height: 100%; background: var(--good); }

.row { display: flex; gap: 8px; margin-bottom: 8px; }
input, textarea { width: 100%; min-width: 0; padding: 6px 10px; border: 1px solid var(--line); border-radius: 6px;
  background: var(--page); color: inherit; }
input, button { font: inherit; }
textarea { display: block; margin-bottom: 8px; resize: vertical; }
button { padding: 6px 14px; border: 0; border-radius: 6px; background: var(--accent); color: var(--card);
  font-weight: 600; cursor: pointer; }
button:disabled { opacity: 0.5; }
button.quiet { padding: 6px 0; background: none; color: var(--dim); font-weight: 400; }
#sign-in { display: grid; gap: 10px; max-width: 380px; margin: 14vh auto; }
`;
