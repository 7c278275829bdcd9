// Reads and judges the elementwise files that docs/vectors.md describes.

export const asFloat = (bits) => new Float32Array(Uint32Array.of(bits).buffer)[0];
const rank = (bits) => (bits >>> 31 ? ~bits : bits | (1 << 31)) >>> 0;
const fromHex = (text) => text.trim().split(" ").map((word) => parseInt(word, 16));

// Each keyword gives its first line's words. A case has its operands, params, true value and ranges.
export function parse(text) {
  const file = { cases: [], files: [] };
  const params = [];
  for (const line of text.split(/\r?\n/)) {
    const [keyword, ...words] = line.split(" ");
    if (keyword === "case") {
      const [operands, results] = words.join(" ").split("=").map(fromHex);
      file.cases.push({ operands, params: [...params], right: results[0], ranges: results.slice(3) });
    } else if (keyword === "param") {
      [params[words[0]]] = fromHex(words[2]);
    } else if (keyword === "file") {
      file.files.push(words[0]);
    } else {
      file[keyword] ??= words;
    }
  }
  return file;
}

export function passes(got, ranges) {
  return ranges.some((low, index) => {
    if (index % 2) return false;
    if (Number.isNaN(asFloat(low))) return Number.isNaN(asFloat(got));
    return rank(low) <= rank(got) && rank(got) <= rank(ranges[index + 1]);
  });
}
