// The three forms of docs/canonical-forms.md, in Node 26, with no dependencies.
//
//   node canonicalize.mjs [--form pith|pith-ascii|jcs] [--lines] < input
//
// JSON.parse is unsuitable: it parses 1.0 as 1, rounds large integers and discards duplicate
// keys. This script therefore tokenizes the input and serializes each value as it is parsed.
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { parseArgs } from "node:util";

const options = { form: { type: "string" }, lines: { type: "boolean" } };
const { form = "pith", lines } = parseArgs({ options }).values;
if (!["pith", "pith-ascii", "jcs"].includes(form)) rejectInput(`unknown form ${form}`);

const MAX_DEPTH = 200;
const MAX_INTEGER_DIGITS = 4300;
const TOKEN =
  /[ \t\r\n]*("[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null|[[\]{}:,]|$)/y;

function rejectInput(reason) {
  throw new Error(reason);
}

function formatNumber(token) {
  if (form !== "jcs" && !/[.eE]/.test(token)) {
    const digitCount = token.replace("-", "").length;
    if (digitCount > MAX_INTEGER_DIGITS) rejectInput(`integer has ${digitCount} digits`);
    return token === "-0" ? "0" : token;
  }
  const number = Number(token);
  if (!Number.isFinite(number)) rejectInput("number overflows a double");
  if (form === "jcs") return String(number);
  const sign = token.startsWith("-") ? "-" : "";
  const [digits, exponent] = Math.abs(number).toExponential().split("e");
  if (exponent < -4 || exponent > 15) {
    return `${sign}${digits}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
  }
  return sign + Math.abs(number) + (Number.isInteger(number) ? ".0" : "");
}

function parseString(token) {
  if (!token.startsWith('"')) rejectInput("expected a string");
  const text = JSON.parse(token);
  return text.isWellFormed() ? text : rejectInput("string contains a lone surrogate");
}

function formatString(text) {
  const escapeUnit = (unit) => "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0");
  const quoted = JSON.stringify(text);
  return form === "pith-ascii" ? quoted.replace(/[^ -~]/g, escapeUnit) : quoted;
}

// JavaScript sorts by UTF-16 code unit, as jcs requires. UTF-8 byte order is code point order.
const compareKeys = form === "jcs" ? undefined : (a, b) => Buffer.from(a).compare(Buffer.from(b));

function canonicalize(bytes) {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  TOKEN.lastIndex = 0;
  const readToken = () => (TOKEN.exec(text) ?? rejectInput("invalid JSON token"))[1];

  function parseElements(closingToken, parseElement) {
    let token = readToken();
    if (token === closingToken) return;
    for (parseElement(token); (token = readToken()) === ","; ) parseElement(readToken());
    if (token !== closingToken) rejectInput(`expected , or ${closingToken}`);
  }

  function encodeValue(token, depth) {
    if (/^[tfn]/.test(token)) return token;
    if (/^[-\d]/.test(token)) return formatNumber(token);
    if (token.startsWith('"')) return formatString(parseString(token));
    if (token !== "[" && token !== "{") rejectInput("expected a value");
    if (depth === MAX_DEPTH) rejectInput(`nesting depth exceeds ${MAX_DEPTH}`);
    if (token === "[") {
      const items = [];
      parseElements("]", (firstToken) => items.push(encodeValue(firstToken, depth + 1)));
      return `[${items.join(",")}]`;
    }
    const members = new Map();
    parseElements("}", (firstToken) => {
      const key = parseString(firstToken);
      if (members.has(key)) rejectInput("object has a duplicate key");
      if (readToken() !== ":") rejectInput("expected :");
      members.set(key, `${formatString(key)}:${encodeValue(readToken(), depth + 1)}`);
    });
    return `{${[...members.keys()].sort(compareKeys).map((key) => members.get(key)).join(",")}}`;
  }

  const result = encodeValue(readToken(), 0);
  return readToken() === "" ? result : rejectInput("unexpected text after the value");
}

function canonicalizeOrReport(bytes) {
  try {
    return canonicalize(bytes);
  } catch (error) {
    console.error(`error: ${error.message}`);
    if (!lines) process.exitCode = 1;
    return "";
  }
}

if (lines) {
  // Latin-1 preserves every byte for the strict UTF-8 decoder in canonicalize.
  for await (const line of createInterface({ input: process.stdin.setEncoding("latin1") })) {
    console.log(canonicalizeOrReport(Buffer.from(line, "latin1")));
  }
} else {
  process.stdout.write(canonicalizeOrReport(await buffer(process.stdin)));
}
