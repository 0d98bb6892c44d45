// The steps that every peer runs, and the HTTP front that the two libraries get.
import http from "node:http";
import { setImmediate } from "node:timers/promises";

export const TICKS = 20;
export const [port, ...settings] = process.argv.slice(2);

export const model = () => setImmediate("r".repeat(300));
export const tool = () => setImmediate("v".repeat(200));

let began;

// The step after an approval.
export async function approved() {
  began = process.hrtime.bigint();
  return tool();
}

// To be called once that step's result is stored. Its times are by the monotonic clock, which bench/compare.py
// reads too.
export function stored() {
  console.log(`stepped ${began} ${process.hrtime.bigint()}`);
}

// Serves POST /NAME/ID with the JSON of `routes[NAME](ID)`.
export function serve(routes) {
  const server = http.createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const [, name, id] = request.url.split("/");
    response.end(JSON.stringify((await routes[name](id)) ?? null));
  });
  server.listen(Number(port), "127.0.0.1");
}
