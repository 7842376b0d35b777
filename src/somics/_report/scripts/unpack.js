// Reads the results that packing.py wrote into the page.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

async function unpack(base64) {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = await new Response(stream).arrayBuffer();
  const jsonEnd = 4 + new DataView(bytes).getUint32(0, true);

  const withArrays = (value) => {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(withArrays);
    if (value.dtype) return new ARRAY_TYPES[value.dtype](bytes.slice(jsonEnd + value.start, jsonEnd + value.end));
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withArrays(item)]));
  };
  return withArrays(JSON.parse(new TextDecoder().decode(bytes.slice(4, jsonEnd))));
}
