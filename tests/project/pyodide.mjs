// Usage: node pyodide.mjs FOLDER PACKAGE PROGRAM
// FOLDER holds node_modules/pyodide and the wheels of the required dependencies.
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const [folder, source, program] = process.argv.slice(2);
const { loadPyodide } = createRequire(join(folder, "/"))("pyodide");
const pyodide = await loadPyodide();
for (const wheel of readdirSync(folder).filter((name) => name.endsWith(".whl"))) {
  await pyodide.loadPackage(join(folder, wheel));
}
pyodide.mountNodeFS("/home/pyodide/tinygrad_fr", source);
pyodide.runPython(readFileSync(program, "utf8"));
