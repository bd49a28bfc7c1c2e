// Pyodide setup that the worker and the build share.

import { ripemd160 } from "@noble/hashes/legacy.js";
import { keccak_256 } from "@noble/hashes/sha3.js";
import sodium from "libsodium-wrappers-sumo";

export const SAMPLE_NAME = "bundle-2506.17974.json";

// libsodium is also the command's library: S is reduced, R is not of small order, and the equation
// is cofactorless. The wrappers throw for an argument of the wrong length, so lengths come first.
function verifySignature(...hexArguments) {
  const [key, signature, message] = hexArguments.map((hex) => Uint8Array.fromHex(hex));
  return (
    key.length === sodium.crypto_sign_PUBLICKEYBYTES &&
    signature.length === sodium.crypto_sign_BYTES &&
    sodium.crypto_sign_verify_detached(signature, message, key)
  );
}

function isValidPublicKey(keyHex) {
  return sodium.crypto_core_ed25519_is_valid_point(sodium.from_hex(keyHex));
}

/** Write `content` to `path` in the file system of `pyodide`, creating its directories. */
export function writeFile(pyodide, path, content) {
  pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
  pyodide.FS.writeFile(path, content);
}

/**
 * Import bridge.py in `pyodide`, and return a function that calls its `run_command`.
 * `onSignature` is called before each signature check.
 * Throws unless the bytes `sample` verify, which also loads the modules and templates of a run.
 */
export async function loadBridge(pyodide, sample, onSignature = () => {}) {
  await sodium.ready;
  // The working directory will contain the user's files, which must never be imported.
  pyodide.runPython("import sys; sys.path.remove(''); sys.dont_write_bytecode = True");
  const bridge = pyodide.pyimport("bridge");
  bridge.install_template_cache();
  bridge.install_ed25519((...hexArguments) => {
    onSignature();
    return verifySignature(...hexArguments);
  }, isValidPublicKey);
  const wrapHash = (hash) => (hex) => sodium.to_hex(hash(sodium.from_hex(hex)));
  bridge.install_hashes(wrapHash(keccak_256), wrapHash(ripemd160));

  function runCommand({ command, paths, keys = "", expect = "" }) {
    return JSON.parse(bridge.run_command(command, paths, keys, expect));
  }

  writeFile(pyodide, `/sample/${SAMPLE_NAME}`, sample);
  const outcome = runCommand({ command: "verify", paths: [`/sample/${SAMPLE_NAME}`] });
  if (!outcome.passed) throw new Error(`the self-test failed: ${outcome.error ?? outcome.json}`);
  return runCommand;
}
