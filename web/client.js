// The page's side of the worker.

import { decompressAsset } from "./assets.js";

/** The gzip Blobs that the build embedded, by name. */
export const assets = Object.fromEntries(
  [...document.querySelectorAll("[data-asset]")].map((element) => [
    element.dataset.asset,
    new Blob([Uint8Array.fromBase64(element.textContent)]),
  ]),
);
const workerUrl = decompressAsset(assets.worker, "text/javascript").blob().then(URL.createObjectURL);

let session = startSession();
let pendingRequest = null;

async function startSession() {
  // A classic worker, because Chromium starts no module worker for a `file:` page.
  const worker = new Worker(await workerUrl);
  worker.postMessage({ assets });
  const failure = new Promise((resolve) => {
    worker.onerror = (event) =>
      resolve({ error: event.message ?? "the worker did not start", needsRestart: true });
  });
  return { worker, failure };
}

function restartWorker() {
  session.then(({ worker }) => worker.terminate());
  session = startSession();
}

/** Stop the pending request, if any. Its promise resolves to null. */
export function cancelRequest() {
  if (!pendingRequest) return;
  pendingRequest.resolve(null);
  pendingRequest = null;
  restartWorker();
}

/**
 * Cancel any pending request, send `request`, and resolve to the outcome of bridge.py's
 * `run_command`. `reportProgress` receives `{byteCount, signatureCount}`.
 */
export async function sendRequest(request, reportProgress) {
  cancelRequest();
  const reply = (pendingRequest = Promise.withResolvers());
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = ({ data }) =>
    data.outcome ? reply.resolve(data.outcome) : reportProgress(data.progress);
  const { worker, failure } = await session;
  worker.postMessage(request, [port2]);
  const outcome = await Promise.race([reply.promise, failure]);
  port1.close();
  if (pendingRequest !== reply) return null;
  pendingRequest = null;
  if (outcome.needsRestart) restartWorker();
  return outcome;
}
