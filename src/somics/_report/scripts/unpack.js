// Reads the results that packing.py wrote into the page.

const ARRAY_TYPES = { uint8: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, float64: Float64Array };

async function unpack(base64) {
  const stream = new Blob([fromBase64(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer();
  const jsonLength = new DataView(buffer).getUint32(0, true);
  const [structure, texts] = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, jsonLength)));
  const arrays = new Uint8Array(buffer, 4 + jsonLength);

  function restore(value) {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(restore);
    if (value.textCodes) return Array.from(restore(value.textCodes), (code) => texts[code]);
    if (value.dtype) return interleave(arrays.subarray(value.start, value.end), ARRAY_TYPES[value.dtype]);
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, restore(item)]));
  }
  return restore(structure);
}

function fromBase64(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** Puts together numbers that were stored as all their first bytes, then all their second bytes, and so on. */
function interleave(planes, ArrayType) {
  const [bytes, width] = [new Uint8Array(planes.length), ArrayType.BYTES_PER_ELEMENT];
  let from = 0;
  for (let plane = 0; plane < width; plane++) {
    for (let to = plane; to < bytes.length; to += width) bytes[to] = planes[from++];
  }
  return new ArrayType(bytes.buffer);
}
