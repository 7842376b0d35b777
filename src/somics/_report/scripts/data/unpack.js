// Reads the results that packing.py wrote into the page.

const ARRAY_TYPES = { uint8: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, float64: Float64Array };

export async function unpack(base64) {
  const buffer = await gunzip(fromBase64(base64));
  const jsonLength = new DataView(buffer).getUint32(0, true);
  const [structure, texts] = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, jsonLength)));
  const arrays = new Uint8Array(buffer, 4 + jsonLength);

  function read(value) {
    if (value.textCodes) return Array.from(read(value.textCodes), (code) => texts[code]);
    return interleave(arrays.subarray(value.start, value.end), ARRAY_TYPES[value.dtype], value.length);
  }

  function restore(value) {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(restore);
    if (isPacked(value)) return read(value);
    const object = {};
    for (const [name, item] of Object.entries(value)) {
      if (isPacked(item)) defineLazily(object, name, () => read(item));
      else object[name] = restore(item);
    }
    return object;
  }

  return restore(structure);
}

const isPacked = (value) => Boolean(value?.textCodes || value?.dtype);

/** The first page needs few of the arrays, so each is put together when it is first used. */
function defineLazily(object, name, compute) {
  let value;
  const get = () => {
    value ??= compute();
    return value;
  };
  Object.defineProperty(object, name, { get, enumerable: true });
}

function fromBase64(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

function gunzip(bytes) {
  const source = new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  return new Response(source.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

/**
 * Puts together numbers that were stored as all their first bytes, then all their second bytes, and so on. The first of
 * those planes are missing if they held only zeros.
 */
function interleave(planes, ArrayType, length) {
  const width = ArrayType.BYTES_PER_ELEMENT;
  const bytes = new Uint8Array(length * width);
  let from = 0;
  for (let plane = width - planes.length / length; plane < width; plane++) {
    for (let to = plane; to < bytes.length; to += width) bytes[to] = planes[from++];
  }
  return new ArrayType(bytes.buffer);
}
