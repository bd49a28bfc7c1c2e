"""The exact bytes of the three canonical forms, and the inputs that all three reject."""

from vectors.authoring.case import Cases, encode_parts, repeat_text
from verifier.core.parser import Json, JsonObject


def _make_canonicalize_case(
    name: str, reason: str, source: Json, *results: JsonObject
) -> JsonObject:
    return {
        "name": name,
        "why": reason,
        "task": "canonicalize",
        "files": [{"path": "value.json", "bytes": encode_parts(source)}],
        "expected": dict(zip(("pith", "pith-ascii", "jcs"), results, strict=True)),
    }


def _expect_bytes(
    name: str, reason: str, source: Json, pith: Json, pith_ascii: Json = None, jcs: Json = None
) -> JsonObject:
    """Return a case that expects the output `pith`, unless `pith_ascii` or `jcs` overrides it."""
    return _make_canonicalize_case(
        name, reason, source, *({"bytes": output or pith} for output in (pith, pith_ascii, jcs))
    )


def _expect_rejection(name: str, reason: str, source: Json, code: str) -> JsonObject:
    return _make_canonicalize_case(name, reason, source, *[{"refused": code}] * 3)


def generate_number_cases() -> Cases:
    """Yield the cases for integer and double formatting."""
    yield _expect_bytes(
        "whole-float",
        "A double keeps its fraction in Pith's forms.",
        "[1.0,-3.00]",
        "[1.0,-3.0]",
        jcs="[1,-3]",
    )
    yield _expect_bytes(
        "negative-zero",
        "Negative zero keeps its sign as a double and loses it as an integer.",
        "[-0.0,-0,0e0]",
        "[-0.0,0,0.0]",
        jcs="[0,0,0]",
    )
    yield _expect_bytes(
        "exponent-makes-a-double",
        "A number with an exponent is never an integer.",
        "[1E2,1e+2,100]",
        "[100.0,100.0,100]",
        jcs="[100,100,100]",
    )
    yield _expect_bytes(
        "two-digit-exponent",
        "Pith pads an exponent to two digits.",
        "[1e-7,2.5e-9,1e-10]",
        "[1e-07,2.5e-09,1e-10]",
        jcs="[1e-7,2.5e-9,1e-10]",
    )
    yield _expect_bytes(
        "small-notation",
        "Pith uses exponent notation below 1e-4, RFC 8785 below 1e-6.",
        "[0.0001,0.00009,0.000001,0.0000009]",
        "[0.0001,9e-05,1e-06,9e-07]",
        jcs="[0.0001,0.00009,0.000001,9e-7]",
    )
    yield _expect_bytes(
        "large-notation",
        "Pith uses exponent notation from 1e16, RFC 8785 from 1e21.",
        "[1e15,1e16,1e20,1e21]",
        "[1000000000000000.0,1e+16,1e+20,1e+21]",
        jcs="[1000000000000000,10000000000000000,100000000000000000000,1e+21]",
    )
    yield _expect_bytes(
        "shortest-digits",
        "A double is written with the fewest digits that round-trip.",
        "[0.10000000000000001,0.30000000000000004,1e23]",
        "[0.1,0.30000000000000004,1e+23]",
    )
    yield _expect_bytes(
        "double-range",
        "The minimum and maximum positive doubles round-trip.",
        "[4.9e-324,1.7976931348623157e308]",
        "[5e-324,1.7976931348623157e+308]",
    )
    yield _expect_bytes(
        "underflow",
        "A number that underflows becomes a signed zero.",
        "[1e-400,-1e-400]",
        "[0.0,-0.0]",
        jcs="[0,0]",
    )
    yield _expect_bytes(
        "rounding-needs-all-digits",
        "Ties round to even, and any later nonzero digit breaks the tie.",
        "[9007199254740993.0,9007199254740993.00000000000000000001]",
        "[9007199254740992.0,9007199254740994.0]",
        jcs="[9007199254740992,9007199254740994]",
    )
    yield _expect_bytes(
        "integer-past-2-53",
        "Pith's integers stay exact above 2^53.",
        "[9007199254740991,9007199254740993,-9007199254740993]",
        "[9007199254740991,9007199254740993,-9007199254740993]",
        jcs="[9007199254740991,9007199254740992,-9007199254740992]",
    )
    yield _expect_bytes(
        "integer-past-64-bits",
        "Pith's integers are not limited to 64 bits.",
        "[18446744073709551617,-9223372036854775809]",
        "[18446744073709551617,-9223372036854775809]",
        jcs="[18446744073709552000,-9223372036854776000]",
    )
    longest = [repeat_text("9", 4300)]
    yield _make_canonicalize_case(
        "integer-past-a-double",
        "The longest allowed integer is exact in Pith's forms and overflows a double.",
        longest,
        {"bytes": longest},
        {"bytes": longest},
        {"refused": "input.non-finite"},
    )


def generate_string_cases() -> Cases:
    """Yield the cases for string escaping."""
    yield _expect_bytes(
        "short-escapes",
        "Seven characters have a two-character escape.",
        r'"\u0008\u0009\u000A\u000c\u000D\u0022\u005c"',
        r'"\b\t\n\f\r\"\\"',
    )
    yield _expect_bytes(
        "control-characters",
        "Other control characters are escaped in lowercase hex.",
        r'"\u0000\u000B\u001F"',
        r'"\u0000\u000b\u001f"',
    )
    yield _expect_bytes(
        "needless-escapes",
        "Slashes, letters and HTML special characters are not escaped.",
        r'"\/\u0041\u003c\u003e\u0026\u0027"',
        '"/A<>&\'"',
    )
    yield _expect_bytes(
        "delete",
        "U+007F is ASCII, but only pith-ascii escapes it.",
        r'"\u007f"',
        '"\x7f"',
        r'"\u007f"',
    )
    yield _expect_bytes(
        "non-ascii",
        "Only pith-ascii escapes text above U+007F.",
        r'"\u00E9\u2013\u0080"',
        '"\xe9\u2013\x80"',
        r'"\u00e9\u2013\u0080"',
    )
    yield _expect_bytes(
        "line-separators",
        "U+2028 and U+2029 are escaped only in pith-ascii.",
        '"\u2028\u2029"',
        '"\u2028\u2029"',
        r'"\u2028\u2029"',
    )
    yield _expect_bytes(
        "surrogate-pair",
        "A surrogate pair is one code point, four bytes in UTF-8.",
        r'"\uD83D\ude00"',
        '"\U0001f600"',
        r'"\ud83d\ude00"',
    )
    yield _expect_bytes(
        "no-normalization",
        "Composed and decomposed keys are distinct.",
        r'{"\u00e9":1,"e\u0301":2}',
        '{"e\u0301":2,"\xe9":1}',
        r'{"e\u0301":2,"\u00e9":1}',
    )
    yield _expect_bytes(
        "noncharacters",
        "U+FFFF, U+FFFD and an inner U+FEFF are ordinary text.",
        r'"\ufeff\uffff\ufffd"',
        '"\ufeff\uffff\ufffd"',
        r'"\ufeff\uffff\ufffd"',
    )
    yield _expect_bytes(
        "escaped-backslash",
        "An escaped backslash before ud800 is not a surrogate escape.",
        r'"\\ud800"',
        r'"\\ud800"',
    )


def generate_structure_cases() -> Cases:
    """Yield the cases for key order, nesting and input encoding."""
    yield _expect_bytes(
        "key-order-above-ffff",
        "Pith sorts by code point, RFC 8785 by UTF-16 unit.",
        r'{"\ud83d\ude00":1,"\ufb33":2}',
        '{"\ufb33":2,"\U0001f600":1}',
        r'{"\ufb33":2,"\ud83d\ude00":1}',
        '{"\U0001f600":1,"\ufb33":2}',
    )
    yield _expect_bytes(
        "key-order-before-escaping",
        "Keys are sorted before they are escaped.",
        r'{"A":1,"\n":2,"\u00e9":3,"z":4}',
        '{"\\n":2,"A":1,"z":4,"\xe9":3}',
        r'{"\n":2,"A":1,"z":4,"\u00e9":3}',
    )
    yield _expect_bytes(
        "key-order-of-digits",
        "Integer-like keys are sorted as strings.",
        '{"2":0,"10":0,"1":0,"-1":0}',
        '{"-1":0,"1":0,"10":0,"2":0}',
    )
    yield _expect_bytes(
        "key-order-of-prefixes",
        "A prefix sorts first, and uppercase sorts before lowercase.",
        '{"a ":0,"a":0,"B":0,"":0}',
        '{"":0,"B":0,"a":0,"a ":0}',
    )
    yield _expect_bytes(
        "special-keys",
        "toJSON and __proto__ are ordinary keys.",
        '{"toJSON":1,"__proto__":{"a":1}}',
        '{"__proto__":{"a":1},"toJSON":1}',
    )
    yield _expect_bytes(
        "nested",
        "Object keys are sorted at every depth, and arrays keep their order.",
        ' {\r\n\t"b" : [ 2 , { "d":null, "c":true } , 1 ], "a":[ [ ], { }, false ] }\n',
        '{"a":[[],{},false],"b":[2,{"c":true,"d":null},1]}',
    )
    yield _expect_bytes(
        "byte-order-mark", "A leading byte order mark is ignored.", b"\xef\xbb\xbf[null]", "[null]"
    )
    yield _expect_bytes(
        "utf-16",
        "The output is UTF-8 regardless of the input encoding.",
        b'\xff\xfe"\x00\xe9\x00"\x00',
        '"\xe9"',
        r'"\u00e9"',
    )
    deepest = [repeat_text("[", 200), repeat_text("]", 200)]
    yield _expect_bytes("deepest", "A nesting depth of 200 is within the limit.", deepest, deepest)


def generate_ambiguous_input_cases() -> Cases:
    """Yield the inputs that parsers interpret differently or that exceed a limit."""
    duplicate_code, non_finite_code, surrogate_code = (
        "input.duplicate-key",
        "input.non-finite",
        "input.lone-surrogate",
    )
    yield _expect_rejection(
        "duplicate-key",
        "Parsers disagree on the value of a duplicate key.",
        '{"a":1,"a":2}',
        duplicate_code,
    )
    yield _expect_rejection(
        "duplicate-key-escaped",
        "Keys are compared after unescaping.",
        r'[{"title":1,"\u0074itle":2}]',
        duplicate_code,
    )
    yield _expect_rejection(
        "duplicate-key-same-value",
        "A duplicate key is rejected even if the values are equal.",
        '{"a":1,"b":0,"a":1}',
        duplicate_code,
    )
    yield _expect_rejection(
        "nan", "NaN is not JSON, although Python parses it.", "[NaN]", non_finite_code
    )
    yield _expect_rejection(
        "infinity",
        "Infinity is not JSON, although Python parses it.",
        "[-Infinity]",
        non_finite_code,
    )
    yield _expect_rejection(
        "overflow",
        "A number that overflows a double has no canonical encoding.",
        "[1e400]",
        non_finite_code,
    )
    yield _expect_rejection(
        "lone-high-surrogate",
        "A lone surrogate has no UTF-8 encoding.",
        r'"\ud800"',
        surrogate_code,
    )
    yield _expect_rejection(
        "lone-surrogate-in-key",
        "A lone surrogate is rejected in keys too.",
        r'{"\udc00":1}',
        surrogate_code,
    )
    yield _expect_rejection(
        "reversed-surrogates",
        "The high surrogate must precede the low surrogate.",
        r'"\ude00\ud83d"',
        surrogate_code,
    )
    yield _expect_rejection(
        "too-deep",
        "A nesting depth of 201 exceeds the limit.",
        [repeat_text("[", 201), repeat_text("]", 201)],
        "input.too-deep",
    )
    yield _expect_rejection(
        "far-too-deep",
        "Deep nesting must not overflow a stack.",
        [repeat_text('{"a":', 100_000), "1", repeat_text("}", 100_000)],
        "input.too-deep",
    )
    yield _expect_rejection(
        "too-many-digits",
        "An integer of 4,301 digits exceeds the limit.",
        [repeat_text("9", 4301)],
        "input.too-many-digits",
    )


def generate_syntax_error_cases() -> Cases:
    """Yield the inputs that are not JSON."""
    yield _expect_rejection("empty", "Empty input contains no JSON value.", "", "input.empty")
    yield _expect_rejection(
        "cut-off", "Truncated input is rejected, not completed.", '{"a":[1,', "input.truncated"
    )
    yield _expect_rejection(
        "latin-1", "Invalid UTF-8 is not replaced by U+FFFD.", b'"caf\xe9"', "input.encoding"
    )
    yield _expect_rejection(
        "overlong-utf-8", "An overlong UTF-8 sequence is invalid.", b'"\xc0\xaf"', "input.encoding"
    )
    for name, reason, text in (
        ("two-values", "Text after the value would not be hashed.", "{} {}"),
        ("trailing-comma", "JSON does not allow a trailing comma.", "[1,]"),
        ("comment", "JSON has no comments.", "[1/* 2 */]"),
        ("single-quotes", "Strings require double quotes.", "{'a':1}"),
        ("leading-zero", "Some parsers read a leading zero as an octal prefix.", "[010]"),
        ("plus-sign", "A number has no plus sign.", "[+1]"),
        ("bare-point", "A decimal point must be followed by a digit.", "[1.,2]"),
        ("other-digits", "A number contains only ASCII digits.", "[1\u0661]"),
        ("raw-control", "A line break in a string must be escaped.", '"a\nb"'),
        ("unknown-escape", "JSON has no single-byte hex escape.", r'"\x41"'),
        ("other-white-space", "A no-break space is not JSON whitespace.", "[1,\xa02]"),
    ):
        yield _expect_rejection(name, reason, text, "input.not-json")


GENERATORS = (
    generate_number_cases,
    generate_string_cases,
    generate_structure_cases,
    generate_ambiguous_input_cases,
    generate_syntax_error_cases,
)
