/** Return the gzip Blob `blob` as a decompressed Response with the media type `type`. */
export function decompressAsset(blob, type = "application/octet-stream") {
  const stream = blob.stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream, { headers: { "Content-Type": type } });
}
