// The user interface. Text from a document reaches it only through `textContent` and the frame.

import { decompressAsset } from "./assets.js";
import { assets, cancelRequest, sendRequest } from "./client.js";
import { listChosenFiles, listDroppedFiles } from "./files.js";

const VERDICTS = ["verified", "unsigned", "failed"];
const ALTERATION = { member: "canonical_record.metadata.primary_cat", value: "cs.CR" };
const elements = Object.fromEntries(
  [...document.querySelectorAll("[id]")].map((element) => [element.id, element]),
);
const { frame, result } = elements;

/** The last selection, its options, and the outcome of each command that has run on it. */
let run = null;
let visibleCommand = "verify";

function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function setText(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

function clearResult() {
  result.hidden = true;
  delete result.dataset.verdict;
  delete result.dataset.passed;
  setText(elements.error, "");
  elements.announcement.textContent = "";
}

/** Run `command` on the current selection, with progress. Resolves to null if it is cancelled. */
async function runCommand(command) {
  const { files, keys, expect } = run;
  elements.busy.hidden = false;
  elements.activity.textContent = "Starting the verifier…";
  elements.announcement.textContent = "Verifying";
  elements.bar.removeAttribute("value");
  elements.bar.max = files.reduce((total, { file }) => total + file.size, 1);
  const outcome = await sendRequest({ command, files, keys, expect }, (progress) => {
    elements.bar.value = progress.byteCount;
    elements.activity.textContent = progress.signatureCount
      ? `Verifying: ${formatCount(progress.signatureCount, "signature")} checked`
      : "Verifying…";
  });
  if (outcome) {
    elements.busy.hidden = true;
    elements.announcement.textContent = "";
  }
  return outcome;
}

async function verifyFiles(files, note = "") {
  clearResult();
  run = { files, note, keys: elements.keys.value, expect: elements.expect.value };
  if (!files.length) {
    cancelRun();
    return setText(elements.error, "Nothing was verified: the selection contains no file.");
  }
  const outcome = await runCommand("verify");
  if (!outcome) return;
  if ("error" in outcome) return setText(elements.error, `No verdict. ${outcome.error}`);
  run.verify = outcome;
  showResult(outcome);
}

function showResult({ verdict, passed, summary }) {
  const documentCount = VERDICTS.reduce((total, name) => total + summary[name], 0);
  const counts = [...VERDICTS, "missing"].filter((name) => summary[name]);
  const details = counts.map((name) => `${summary[name].toLocaleString("en")} ${name}`).join(", ");
  const skipped = summary.skipped ? `; ${formatCount(summary.skipped, "file")} skipped` : "";
  const headlines = { verified: "Verified", unsigned: "Unsigned", failed: "Failed" };
  const isStopped = !passed && documentCount > 0 && summary.verified === documentCount;
  elements.headline.textContent = isStopped ? "Signed, but not passed" : headlines[verdict];
  elements.counts.textContent = `${formatCount(documentCount, "document")}: ${details}${skipped}`;
  setText(elements.note, run.note);
  Object.assign(result.dataset, { verdict, passed });
  result.hidden = false;
  showReport("verify");
  elements.headline.focus({ preventScroll: true });
  elements.outcome.scrollIntoView({ block: "nearest" });
}

async function showReport(command) {
  const currentRun = run;
  const outcome = currentRun[command] ?? (await runCommand(command));
  if (!outcome || run !== currentRun) return;
  run[command] = outcome;
  visibleCommand = command;
  for (const name of ["verify", "show"]) elements[`view-${name}`].ariaPressed = name === command;
  setText(elements["view-error"], outcome.error ?? "");
  frame.hidden = elements["save-html"].disabled = !outcome.html;
  frame.srcdoc = outcome.html ?? "";
}

function cancelRun() {
  cancelRequest();
  elements.busy.hidden = true;
}

async function verifySample(isAltered) {
  let text = await decompressAsset(assets.sample).text();
  let note = "The sample is the bundle of arXiv:2506.17974, as pith.science served it.";
  if (isAltered) {
    const bundle = JSON.parse(text);
    const names = ALTERATION.member.split(".");
    const parent = names.slice(0, -1).reduce((value, name) => value[name], bundle);
    note = `In this copy, ${ALTERATION.member} was changed from ${parent[names.at(-1)]} to ${ALTERATION.value}.`;
    parent[names.at(-1)] = ALTERATION.value;
    text = JSON.stringify(bundle);
  }
  const path = isAltered ? "altered.json" : "bundle-2506.17974.json";
  await verifyFiles([{ path, file: new Blob([text]) }], note);
}

function saveFile(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// Chromium cannot list a dropped directory on a `file:` page, but a directory input can receive one.
// So that input covers the page during a drag.
function showDropTarget(event) {
  if (event.dataTransfer.types.includes("Files")) elements.directory.hidden = false;
}

async function handleDrop(event) {
  elements.directory.hidden = true;
  cancelRun();
  clearResult();
  const [item, ...otherItems] = event.dataTransfer.items;
  const isOneDirectory = !otherItems.length && item.webkitGetAsEntry()?.isDirectory;
  if (isOneDirectory && location.protocol === "file:" && window.chrome) return;
  event.preventDefault();
  try {
    await verifyFiles(await listDroppedFiles(event.dataTransfer));
  } catch {
    const advice = "Drop one directory on its own, or use “Choose a directory”.";
    setText(elements.error, `No verdict. The browser could not list what was dropped. ${advice}`);
  }
}

// The frame runs no script, so this page sizes it and follows its fragment links.
frame.addEventListener("load", () => {
  const report = frame.contentDocument;
  const root = report.documentElement;
  new frame.contentWindow.ResizeObserver(() => {
    frame.style.height = `${Math.ceil(root.getBoundingClientRect().height)}px`;
  }).observe(root);
  report.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link) return;
    event.preventDefault();
    report.getElementById(link.hash.slice(1))?.scrollIntoView();
  });
  report.addEventListener("dragenter", showDropTarget);
});

document.addEventListener("dragenter", showDropTarget);
elements.directory.ondrop = handleDrop;
elements.directory.ondragleave = elements.directory.onpointermove = () => {
  elements.directory.hidden = true;
};
for (const name of ["files", "directory"]) {
  const input = elements[name];
  elements[`choose-${name}`].onclick = () => input.click();
  input.onchange = () => {
    verifyFiles(listChosenFiles(input));
    input.value = "";
  };
}
elements["try-sample"].onclick = () => verifySample(false);
elements["try-altered"].onclick = () => verifySample(true);
elements["view-verify"].onclick = () => showReport("verify");
elements["view-show"].onclick = () => showReport("show");
elements["save-html"].onclick = () =>
  saveFile(`pith-${visibleCommand}-report.html`, "text/html", run[visibleCommand].html);
elements["save-json"].onclick = () =>
  saveFile("pith-verify-report.json", "application/json", run.verify.json);
elements.cancel.onclick = () => {
  cancelRun();
  if (result.hidden) setText(elements.error, "Cancelled. There is no verdict.");
  elements["choose-files"].focus();
};
// A visible verdict always belongs to the visible options.
elements.options.oninput = () => {
  const hasKeys = Boolean(elements.keys.value.trim());
  elements["built-in-key"].hidden = hasKeys;
  elements["custom-keys"].hidden = !hasKeys;
  if (!run) return;
  cancelRun();
  clearResult();
  elements.apply.disabled = false;
};
elements.options.onsubmit = (event) => {
  event.preventDefault();
  verifyFiles(run.files, run.note);
};
elements.unsupported.remove();
elements.controls.disabled = false;
