// The user's selection, as an array of `{path, file}`.

/** Return the files of the file input `input`, with their paths inside a chosen directory. */
export function listChosenFiles(input) {
  const files = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return input.webkitdirectory ? files : mergeRoots(files.map((file) => [file]));
}

/** Return the files of the drop `dataTransfer`, including everything in its directories. */
export async function listDroppedFiles(dataTransfer) {
  const roots = [...dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      // Not `getAsFileSystemHandle`, which silently omits names such as `pith:2025:A.json`.
      if (entry?.isDirectory) return listEntry(entry, entry.name);
      const file = item.getAsFile();
      return [{ path: file.name, file }];
    });
  return mergeRoots(await Promise.all(roots));
}

async function listEntry(entry, path) {
  if (entry.isFile) return [{ path, file: await new Promise(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const files = [];
  // `readEntries` returns a batch at a time, and then an empty array.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    files.push(await Promise.all(batch.map((child) => listEntry(child, `${path}/${child.name}`))));
  }
  return files.flat(2);
}

/** Concatenate the arrays `roots`. A root whose name is taken moves to a directory `copy-N`. */
function mergeRoots(roots) {
  const nonEmptyRoots = roots.filter((files) => files.length);
  const getName = (files) => files[0].path.split("/")[0];
  const allNames = new Set(nonEmptyRoots.map(getName));
  const unusedNames = new Set(allNames);
  let copyNumber = 1;
  return nonEmptyRoots.flatMap((files) => {
    if (unusedNames.delete(getName(files))) return files;
    do copyNumber += 1;
    while (allNames.has(`copy-${copyNumber}`));
    return files.map(({ path, file }) => ({ path: `copy-${copyNumber}/${path}`, file }));
  });
}
