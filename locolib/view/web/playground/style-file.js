// Reading styles out of safetensors files. A style is { name, speeds, tensors }.

class Refusal extends Error {} // its message is for the reader

const LONGEST_HEADER = 1e6; // bytes

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  const size = exponent === 31 ? NaN : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return bits >> 15 ? -size : size;
}

// The header of a safetensors blob, and a reader of one half-precision tensor. Nothing else is read.
async function openTensors(blob) {
  const length = Number(new DataView(await blob.slice(0, 8).arrayBuffer()).getBigUint64(0, true));
  if (length > LONGEST_HEADER) throw new RangeError("header");
  const { __metadata__: metadata, ...entries } = JSON.parse(await blob.slice(8, 8 + length).text());
  if (!Object.values(entries).every(({ data_offsets }) => 8 + length + data_offsets[1] <= blob.size)) throw new RangeError("data");
  const read = async (name) => {
    const [start, stop] = entries[name].data_offsets.map((offset) => 8 + length + offset);
    return new Uint16Array(await blob.slice(start, stop).arrayBuffer());
  };
  return { metadata, entries, read };
}

// The page's own styles, from one bank whose first axis is the style, and the shape of each tensor in a style.
async function readBank(bytes, described) {
  const { entries, read } = await openTensors(new Blob([bytes]));
  const styles = described.map((style) => ({ ...style, tensors: {} })), shapes = {};
  for (const [name, { shape }] of Object.entries(entries)) {
    const all = await read(name), size = all.length / shape[0];
    styles.forEach((style, at) => (style.tensors[name] = all.subarray(at * size, (at + 1) * size)));
    shapes[name] = shape.slice(1);
  }
  return { styles, shapes };
}

// A file from `locolib learn`, refused for the same reasons as in style_file.py.
async function readStyle(file, { network, version }, shapes) {
  const refuse = (reason) => {
    throw new Refusal(`${file.name} ${reason}`);
  };
  const orRefuse = (reason, attempt) => attempt().catch(() => refuse(reason));
  const { metadata, entries, read } = await orRefuse("is cut short or is not a safetensors file; `locolib learn` makes a style file from motion.", () => openTensors(file));
  const header = await orRefuse("is a safetensors file, but not a style made by locolib.", async () => {
    const { kind, version, info } = JSON.parse(metadata.locolib);
    return { kind: kind.slice(0, 40), version, info, network: info.network };
  });
  if (header.kind !== "style") refuse(`holds a locolib ${header.kind}, not a style.`);
  if (header.version > version) refuse(`is from a newer locolib (format ${header.version}); open it in that version's playground.`);
  if (header.network !== network) refuse("was fitted to another version of the network; `locolib learn OLD.safetensors -o NEW.safetensors` learns it again from the example inside it.");
  return orRefuse("is damaged: parts of the style are missing, of the wrong size or not finite.", async () => {
    const speeds = ["walk", "backward", "sideways", "top"].map((name) => header.info.speeds[name]), tensors = {};
    if (!speeds.every((speed) => Number.isFinite(speed) && speed > 0)) throw new RangeError("speeds");
    for (const [name, shape] of Object.entries(shapes)) {
      const { dtype, data_offsets: [start, stop] } = entries[`adapter.${name}`];
      if (dtype !== "F16" || stop - start !== shape.reduce((a, b) => a * b, 2)) throw new RangeError(name);
      tensors[name] = await read(`adapter.${name}`);
      if (tensors[name].some((bits) => Number.isNaN(fromHalf(bits)))) throw new RangeError(name);
    }
    return { name: file.name.replace(/\.safetensors$/i, ""), speeds, tensors };
  });
}
