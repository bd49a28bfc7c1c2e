// Build the page: `node web/build.js WHEEL_DIRECTORY OUTPUT_FILE`, as `make web` does.
// WHEEL_DIRECTORY has the unpacked wheels of requirements.txt.

import { createHash } from "node:crypto";
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";

import { build } from "esbuild";
import { loadPyodide } from "pyodide";

import { SAMPLE_NAME, loadBridge, writeFile } from "./runtime.js";

const WEB_DIRECTORY = import.meta.dirname;
const ROOT = dirname(WEB_DIRECTORY);
const SITE_DIRECTORY = "/lib/python3.14/site-packages";
const STDLIB_PATH = "/lib/python314.zip";
const ASSET_NAMES = ["worker", "wasm", "stdlib", "site", "site-index", "sample"];
const [wheelDirectory, outputPath] = process.argv.slice(2);

const readBytes = (path) => readFileSync(join(ROOT, path));
// A checkout may have CRLF line ends, which would change the page's hash.
const readText = (path) => readBytes(path).toString().replaceAll("\r\n", "\n");
const listFiles = (cwd, pattern) => globSync(pattern, { cwd }).sort();
const computeHash = (data, encoding) => createHash("sha256").update(data).digest(encoding);
const escapeHtml = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function installPackages(pyodide) {
  const install = (path, content) => writeFile(pyodide, `${SITE_DIRECTORY}/${path}`, content);
  const wheelPatterns = ["**/*.py", "**/*wasm32*.so", "jsonschema_specifications/schemas/**/*"];
  const wheelFiles = globSync(wheelPatterns, { cwd: wheelDirectory, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(wheelDirectory, join(entry.parentPath, entry.name)))
    .filter((path) => !/(^|\/)(tests|benchmarks)\//.test(path));
  for (const path of wheelFiles.sort()) install(path, readFileSync(join(wheelDirectory, path)));
  for (const path of listFiles(ROOT, "verifier/**/*.{py,pyi,html,css}")) install(path, readText(path));
  for (const path of listFiles(ROOT, "schemas/*.json")) install(`verifier/${path}`, readText(path));
  install("bridge.py", readText("web/bridge.py"));
}

async function bundleScript(entryPoint, options) {
  const { outputFiles } = await build({
    absWorkingDir: WEB_DIRECTORY,
    entryPoints: [entryPoint],
    bundle: true,
    write: false,
    ...options,
  });
  return outputFiles[0].text;
}

function bundleWorker() {
  const { info } = JSON.parse(readText("web/node_modules/pyodide/pyodide-lock.json"));
  return bundleScript("worker.js", {
    format: "iife",
    minify: true,
    external: ["node:*", "ws"],
    define: {
      PYODIDE_LOCK: JSON.stringify({ info, packages: {} }),
      "import.meta.url": '"asset:/"',
      // Pyodide rejects a classic worker because it imports its module there. Here it is bundled.
      "globalThis.importScripts": "undefined",
    },
  });
}

function collectLicenses() {
  const licenses = [
    ["Notice", readText("web/licenses/NOTICE.txt")],
    ["pith-verify", readText("LICENSE")],
    ["noble-hashes", readText("web/node_modules/@noble/hashes/LICENSE")],
    ["libsodium.js", readText("web/node_modules/libsodium-wrappers-sumo/LICENSE")],
    ...listFiles(ROOT, "web/licenses/*.txt")
      .filter((path) => !path.endsWith("NOTICE.txt"))
      .map((path) => [basename(path, ".txt"), readText(path)]),
    ...listFiles(wheelDirectory, "*.dist-info").map((directory) => {
      const paths = listFiles(wheelDirectory, `${directory}/**/{LICENSE,COPYING}*`);
      if (!paths.length) throw new Error(`${directory} has no licence file`);
      const texts = paths.map((path) => readFileSync(join(wheelDirectory, path), "utf8"));
      return [basename(directory, ".dist-info"), texts.join("\n")];
    }),
  ];
  return licenses.map(([name, text]) => `== ${name} ==\n\n${text.trim()}\n`).join("\n");
}

/** Return the elements that embed the assets, each as base64 of gzip. */
async function packAssets(pyodide, sample) {
  writeFile(pyodide, "/assets/worker", await bundleWorker());
  writeFile(pyodide, "/assets/wasm", readBytes("web/node_modules/pyodide/pyodide.asm.wasm"));
  writeFile(pyodide, "/assets/sample", sample);
  const pack = pyodide.toPy({});
  pyodide.runPython(readText("web/pack.py"), { globals: pack });
  pack.get("pack_modules")(STDLIB_PATH, SITE_DIRECTORY, "/assets");
  return ASSET_NAMES.map((name) => {
    pack.get("compress_file")(`/assets/${name}`);
    const encoded = pyodide.FS.readFile(`/assets/${name}.gz`).toBase64();
    return `<script type="application/gzip" data-asset="${name}">${encoded}</script>`;
  }).join("\n");
}

function buildPolicy(script, style) {
  const allowInline = (text) => `'sha256-${computeHash(text, "base64")}'`;
  // The frame inherits this policy, so the report's style sheet is listed too.
  const reportStyle = readText("verifier/render/html/templates/report.css");
  return [
    "default-src 'none'",
    "connect-src 'none'",
    `script-src ${allowInline(script)} 'wasm-unsafe-eval'`,
    `style-src ${allowInline(style)} ${allowInline(reportStyle)}`,
    "worker-src blob:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
}

const sample = readBytes(`vectors/real/${SAMPLE_NAME}`);
const pyodide = await loadPyodide({ env: { PYTHONHASHSEED: "0" } });
installPackages(pyodide);
// These runs import the modules that pack.py compiles.
const runCommand = await loadBridge(pyodide, sample);
const { error } = runCommand({ command: "show", paths: [`/sample/${SAMPLE_NAME}`] });
if (error) throw new Error(`show failed on the sample: ${error}`);
writeFile(pyodide, "/mixed/a.json", sample);
writeFile(pyodide, "/mixed/b.json", sample.toString().replace("Trustworthy", "Altered"));
pyodide.pyimport("zipfile").main(["--create", "/mixed.zip", "/mixed"]);
const { summary } = runCommand({ command: "verify", paths: ["/mixed.zip"] });
if (summary?.failed !== 1) throw new Error("the altered sample did not fail");
pyodide.pyimport("bridge").compile_templates();

const pithKey = pyodide.pyimport("verifier.core.keys").PITH_KEY;
const script = await bundleScript("page.js", { format: "esm" });
const style = readText("web/page.css");
const values = {
  script,
  style,
  policy: buildPolicy(script, style),
  version: pyodide.pyimport("verifier").__version__,
  keyId: pithKey.key_id,
  keyHex: pithKey.raw.hex(),
  licenses: escapeHtml(collectLicenses()),
  assets: await packAssets(pyodide, sample),
};
const page = readText("web/page.html").replaceAll(/\{\{(\w+)\}\}/g, (_, name) => values[name]);
mkdirSync(dirname(outputPath), { recursive: true });
writeFileSync(outputPath, page);
console.log(`${computeHash(page, "hex")}  ${outputPath}`);
