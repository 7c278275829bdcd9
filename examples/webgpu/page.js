// Shows what this browser computes for each op, beside the true values.

import { run } from "./kernels.js";
import { asFloat, parse, passes } from "./vectors.js";

const HEADER = "../../generated/rlxops_generated/wgsl/rlx_ops.wgsl";
const VECTORS = "../../build/vectors/";
const ELEMENTWISE = /\.(unary|binary|compare)(_backward\.\w+)?\.float32\.txt$/;
const MOST_ROWS = 20;

async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address} is missing; see the comment in index.html`);
  return response.text();
}

function add(parent, tag, textContent = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent, className }));
}

function shown(bits) {
  return bits === 0x80000000 ? "-0" : String(Number(asFloat(bits).toPrecision(9)));
}

// Gives the number of cases that fail. Those come first in the table.
function show(file, results) {
  const rows = file.cases.map((each, i) => ({ ...each, got: results[i] }));
  const wrong = rows.filter((row) => !passes(row.got, row.ranges));
  const name = [file.op, file.call, file.by ?? ""].join(" ").trim();
  const verdict = `${name}: ${rows.length - wrong.length} of ${rows.length} within the bound`;
  const details = add(document.querySelector("main"), "details", "", wrong.length ? "failed" : "");
  add(details, "summary", verdict);
  const table = add(details, "table");
  const head = add(table, "tr");
  for (const title of ["operands and params", "this browser", "true value"]) add(head, "th", title);
  const asResult = file.result[0] === "bool" ? (bits) => String(Boolean(bits)) : shown;
  for (const row of [...new Set([...wrong, ...rows])].slice(0, MOST_ROWS)) {
    const line = add(table, "tr", "", wrong.includes(row) ? "failed" : "");
    const cells = [[...row.operands, ...row.params].map(shown).join(", "), asResult(row.got), asResult(row.right)];
    for (const text of cells) add(line, "td", text);
    if (wrong.includes(row)) console.log(`${name}: ${cells.join(" | ")}`);
  }
  return wrong.length;
}

async function main() {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("this browser offers no WebGPU");
  const [device, header] = await Promise.all([adapter.requestDevice(), fetched(HEADER)]);
  const names = parse(await fetched(`${VECTORS}index.txt`)).files.filter((n) => ELEMENTWISE.test(n));
  let [cases, failed] = [0, 0];
  for (const name of names) {
    const file = parse(await fetched(VECTORS + name));
    failed += show(file, await run(device, header, file));
    cases += file.cases.length;
  }
  return `Finished: ${failed} of ${cases} cases failed, in ${names.length} files.`;
}

const outcome = await main().catch((error) => `Stopped: ${error.message.replace(/\s+/g, " ")}`);
document.querySelector("#status").textContent = outcome;
console.log(outcome);
