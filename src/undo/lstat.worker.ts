import { parentPort } from "node:worker_threads";
import { loadOnlyOwnModules } from "../state/own-modules.ts";
import { STAMP, withStamps } from "../state/stamps.ts";
import { CHUNK, type SharedPass, takeChunk } from "./shared-pass.ts";

const lists = new Map<string, (string | Buffer)[]>();

loadOnlyOwnModules();
parentPort?.on("message", (pass: SharedPass) => {
  if (pass.paths)
    lists.set(
      pass.key,
      pass.paths.map((path) => (typeof path === "string" ? path : Buffer.from(path))),
    );
  const paths = lists.get(pass.key) ?? [];
  void withStamps(pass.root, (stamp) => {
    for (let chunk = takeChunk(pass); chunk !== undefined; chunk = takeChunk(pass)) {
      let at = chunk * CHUNK * STAMP;
      for (const path of paths.slice(chunk * CHUNK, (chunk + 1) * CHUNK)) {
        stamp(path, pass.stamps, at);
        at += STAMP;
      }
      Atomics.store(pass.progress, 1 + chunk, 1);
    }
  });
});
