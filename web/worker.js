// The worker. Its first message has the assets; each later one is a request with a reply port.

import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";

import { decompressAsset } from "./assets.js";
import { loadBridge, writeFile } from "./runtime.js";

const INPUT_DIRECTORY = "/inputs";
const PROGRESS_INTERVAL_MS = 100;

/** The current request's progress. Results come in batches, so signatures and reads are counted. */
let progress = null;

function addProgress(counter, amount) {
  if (!progress) return;
  progress.counts[counter] += amount;
  if (performance.now() - progress.lastMessageTime < PROGRESS_INTERVAL_MS) return;
  progress.lastMessageTime = performance.now();
  progress.port.postMessage({ progress: progress.counts });
}

class CountingFileReader extends FileReaderSync {
  readAsArrayBuffer(blob) {
    addProgress("byteCount", blob.size);
    return super.readAsArrayBuffer(blob);
  }
}

async function startRuntime(assets) {
  // Pyodide loads these two files with `fetch`. They come from the page instead.
  const responses = {
    "asset:/pyodide.asm.wasm": decompressAsset(assets.wasm, "application/wasm"),
    "asset:/python_stdlib.zip": decompressAsset(assets.stdlib),
  };
  globalThis.fetch = async (url) => responses[url];
  const [pyodide, site, siteIndex, sample] = await Promise.all([
    loadPyodide({ indexURL: "asset:/", lockFileContents: PYODIDE_LOCK, createPyodideModule }),
    decompressAsset(assets.site).bytes(),
    decompressAsset(assets["site-index"]).json(),
    decompressAsset(assets.sample).bytes(),
  ]);
  let offset = 0;
  for (const [path, size] of siteIndex) {
    writeFile(pyodide, path, site.subarray(offset, offset + size));
    offset += size;
  }
  pyodide.FS.mkdir(INPUT_DIRECTORY);
  pyodide.FS.filesystems.WORKERFS.reader = new CountingFileReader();
  const runCommand = await loadBridge(pyodide, sample, () => addProgress("signatureCount", 1));
  return { FS: pyodide.FS, runCommand };
}

/** Mount `files`, an array of `{path, file}`, read-only. A file is read only on demand. */
function mountFiles(FS, files) {
  const { WORKERFS } = FS.filesystems;
  // WORKERFS indexes names in plain objects, where a directory named `__proto__` would be lost.
  const resetEntries = (directory) => Object.assign(directory, { contents: Object.create(null) });
  const root = resetEntries(FS.mount(WORKERFS, {}, INPUT_DIRECTORY));
  for (const { path, file } of files) {
    const names = path.split("/");
    let parent = root;
    for (const name of names.slice(0, -1)) {
      parent =
        parent.contents[name] ?? resetEntries(WORKERFS.createNode(parent, name, WORKERFS.DIR_MODE));
    }
    if (names.at(-1) in parent.contents) throw new Error(`two files have the path ${path}`);
    WORKERFS.createNode(parent, names.at(-1), WORKERFS.FILE_MODE, 0, file);
  }
}

function handleRequest({ FS, runCommand }, request, port) {
  progress = { port, lastMessageTime: -Infinity, counts: { byteCount: 0, signatureCount: 0 } };
  mountFiles(FS, request.files);
  FS.chdir(INPUT_DIRECTORY);
  const paths = [...new Set(request.files.map(({ path }) => path.split("/")[0]))];
  const outcome = runCommand({ ...request, paths });
  FS.chdir("/");
  FS.unmount(INPUT_DIRECTORY);
  return outcome;
}

let runtime;
onmessage = async ({ data, ports: [port] }) => {
  if (data.assets) {
    runtime = startRuntime(data.assets);
    return;
  }
  try {
    port.postMessage({ outcome: handleRequest(await runtime, data, port) });
  } catch (error) {
    port.postMessage({ outcome: { error: String(error), needsRestart: true } });
  }
};
