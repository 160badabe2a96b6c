// JSON Lines to sitemaps with npm's sitemap, its output batched before gzip.
// Usage: node write.mjs FOLDER_WITH_NODE_MODULES SOURCE BASE_URL OUT URLS_PER_FILE
import { once } from "node:events";
import { createReadStream, createWriteStream, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";

const [modules, source, hostname, out, limit] = process.argv.slice(2);
const { SitemapAndIndexStream, SitemapStream } = createRequire(join(modules, "/"))("sitemap");
const BATCH_BYTES = 1 << 20;

function batched() {
  let pieces = [];
  let size = 0;
  const take = () => Buffer.concat(pieces.splice(0), size);
  return new Transform({
    transform(piece, _, done) {
      pieces.push(Buffer.from(piece));
      size += pieces.at(-1).length;
      if (size >= BATCH_BYTES) {
        this.push(take());
        size = 0;
      }
      done();
    },
    flush: (done) => done(null, take()),
  });
}

mkdirSync(out, { recursive: true });
const files = [];
const index = new SitemapAndIndexStream({
  limit: Number(limit),
  getSitemapStream(number) {
    const name = `sitemap-${number}.xml.gz`;
    const stream = new SitemapStream({ hostname });
    const file = createWriteStream(join(out, name));
    // Room for whole batches lets gzip work in its own thread while entries are rendered.
    const gzip = createGzip({ chunkSize: BATCH_BYTES, writableHighWaterMark: 8 * BATCH_BYTES });
    files.push(pipeline(stream, batched(), gzip, file));
    return [hostname + name, stream, file];
  },
});
const indexed = pipeline(index, createWriteStream(join(out, "sitemap.xml")));

for await (const line of createInterface({ input: createReadStream(source) })) {
  const { loc, lastmod, images, alternates } = JSON.parse(line);
  const links = alternates.map(({ hreflang, href }) => ({ lang: hreflang, url: href }));
  const img = images.map((url) => ({ url }));
  if (!index.write({ url: loc, lastmod, img, links })) await once(index, "drain");
}
index.end();
await indexed;
await Promise.all(files);
