import * as z from "zod";
import { type Change, withEdits, withWrite } from "../files/change.ts";
import { listFolder } from "../files/list.ts";
import { explainFailure } from "../files/near-paths.ts";
import type { Budget } from "../files/open.ts";
import { type Lines, readFile } from "../files/read.ts";
import { search } from "../files/search/search.ts";
import { describeEncoding } from "../files/text/encoding.ts";
import { shortenLongLines } from "../files/text/long-lines.ts";
import type { PathEffect } from "../gate/effects.ts";
import { describeError } from "../state/errors.ts";
import type { FittedImage } from "../state/image.ts";
import { count, formatBytes } from "../state/text.ts";
import { resolvePath } from "../view/resolve.ts";
import { type Call, defineTool, type Plan, type Scope, type Tool } from "./define.ts";
import { BODY_LIMIT, type Reply } from "./reply.ts";

const word = z
  .string()
  .min(1)
  .refine((text) => !text.includes("\0"), "must not hold a NUL character")
  .refine((text) => text.length <= 10_000, "must be at most 10,000 characters");
const filePath = word.refine((text) => !text.endsWith("/"), "must name a file, and so not end in /");

const reads = { readOnly: true, destructive: false, openWorld: false };
const writes = { readOnly: false, destructive: true, openWorld: false };

const readTool = defineTool({
  name: "read_file",
  group: "files",
  description:
    "Read lines of a text file of any size, or view an image. offset: lines to skip; negative: from the end. Read-only.",
  hints: reads,
  input: z.strictObject({ path: word, offset: z.int().default(0), limit: z.int().min(1).default(2000) }),
  plan({ path, offset, limit }, scope) {
    const target = resolvePath(scope.view, path, scope.cwd);
    return planOn({ kind: "read", target }, async (call) => {
      const result = await readFile(target, { offset, limit, room: BODY_LIMIT }, call);
      return "data" in result ? imageReply(target.path, result) : linesReply(target.path, result);
    });
  },
});

const writeTool = defineTool({
  name: "write_file",
  group: "files",
  description:
    "Create or replace a whole file (for a part, use edit_file). Makes parent folders, keeps encoding and line endings. Undoable.",
  hints: writes,
  input: z.strictObject({ path: filePath, content: z.string(), overwrite: z.boolean().default(true) }),
  unlogged: ["content"],
  plan({ path, content, overwrite }, scope) {
    const target = resolvePath(scope.view, path, scope.cwd);
    const preview = (): Promise<string> => withWrite(target, content, overwrite, diffOf).catch(wouldFail);
    return planOn({ kind: "write", target, preview }, () =>
      withWrite(target, content, overwrite, async ({ save, status, bytes, encoding, endings }) => ({
        written: bytes,
        fields: {
          path: target.path,
          status,
          bytes: bytes.length,
          encoding: describeEncoding(encoding),
          line_endings: endings && `${endings}, as the file had`,
          note: await save(),
        },
      })),
    );
  },
});

const edit = z.strictObject({
  old_text: z.string().refine((text) => text !== "", "must not be empty; to insert, quote the text beside the place"),
  new_text: z.string(),
  replace_all: z.boolean().optional(),
});

const editTool = defineTool({
  name: "edit_file",
  group: "files",
  description:
    "Change part of a file. old_text must match exactly, and once unless replace_all. Edits apply in order, all or none. Gives a diff. Undoable.",
  hints: writes,
  input: z.strictObject({ path: filePath, edits: z.array(edit).min(1).max(1000), dry_run: z.boolean().optional() }),
  unlogged: ["edits"],
  plan({ path, edits, dry_run }, scope) {
    const target = resolvePath(scope.view, path, scope.cwd);
    const preview = (): Promise<string> => withEdits(target, edits, previewBudget(scope), diffOf).catch(wouldFail);
    return planOn(dry_run ? { kind: "read", target } : { kind: "write", target, preview }, (call) =>
      withEdits(target, edits, call, async ({ save, diff, status, replaced, bytes }) => ({
        written: bytes,
        bodies: [
          {
            name: "diff",
            text: shortenLongLines((await diff()).replaceAll("\r\n", "\n")),
            rest: "read_file shows the file",
          },
        ],
        fields: {
          path: target.path,
          status: dry_run ? "dry run, nothing written" : status,
          replacements: replaced !== edits.length && replaced,
          note: dry_run ? undefined : await save(),
        },
      })),
    );
  },
});

const listTool = defineTool({
  name: "list_directory",
  group: "files",
  description:
    "Explore a folder: type, bytes, mtime, name. depth > 1 descends, except into .git and ignored folders. Read-only.",
  hints: reads,
  input: z.strictObject({ path: word, depth: z.int().min(1).default(1), offset: z.int().min(0).default(0) }),
  plan({ path, depth, offset }, scope) {
    const target = resolvePath(scope.view, path, scope.cwd);
    return planOn({ kind: "read", target }, async (call) => {
      const listing = await listFolder(call.view, target, { depth, offset, room: BODY_LIMIT }, call);
      const { more, seen } = listing;
      const all = `${more && depth > 1 ? "at least " : ""}${seen}`;
      return {
        fields: {
          path: target.path,
          entries: listing.count === seen && !more ? seen : `${listing.count} of ${all}`,
          next_offset: more && offset + listing.count,
          unreadable: listing.unreadable.join(", "),
        },
        bodies: [{ name: "entries", text: listing.text }],
      };
    });
  },
});

const searchCuts = {
  limit: "There are more. Raise limit, or narrow path, glob or pattern.",
  room: "More were found than fit in a reply. Narrow path, glob or pattern, or lower context.",
  time: "Time ran out before every file was searched. Narrow path or glob.",
};

const searchTool = defineTool({
  name: "search_files",
  group: "files",
  description:
    "Find lines by regex (pattern), files by name (glob, as *.ts or src/**), or both. Skips ignored and binary files. Read-only.",
  hints: reads,
  input: z
    .strictObject({
      pattern: word.optional(),
      glob: word.optional(),
      path: word.default("."),
      context: z.int().min(0).max(100).default(0),
      limit: z.int().min(1).default(100),
    })
    .refine(({ pattern, glob }) => pattern !== undefined || glob !== undefined, "give pattern, glob or both"),
  plan({ path, ...query }, scope) {
    const target = resolvePath(scope.view, path, scope.cwd);
    return planOn({ kind: "read", target }, async (call) => {
      const { text, matches, cut, incomplete } = await search(call.view, target, { ...query, room: BODY_LIMIT }, call);
      return {
        fields: {
          path: target.path,
          matches,
          cut: cut && searchCuts[cut],
          incomplete: incomplete && "Some files could not be read, or changed during the search.",
          note: matches === 0 && "Ignored files, .git and node_modules are searched only when given as path.",
        },
        bodies: [{ name: "matches", text }],
      };
    });
  },
});

export const fileTools: Tool[] = [readTool, writeTool, editTool, listTool, searchTool];

function planOn(effect: PathEffect, run: (call: Call) => Promise<Reply>): Plan {
  return {
    effects: [effect],
    run: (call) =>
      run(call).catch(async (error: unknown) => {
        throw await explainFailure(error, call.view, effect.target, call);
      }),
  };
}

async function diffOf({ diff, status }: Change): Promise<string> {
  return (await diff()) || (status === "created" ? "An empty file is created." : "The content stays the same.");
}

/** A preview is made before the gate has said yes, so its failure is for the human's eyes, and is never thrown. */
function wouldFail(error: unknown): string {
  return `As things stand, this would fail. ${describeError(error)}`;
}

function previewBudget({ signal, config }: Scope): Budget {
  const deadline = Date.now() + config.call_timeout_seconds * 1000;
  return { signal, msLeft: () => deadline - Date.now() };
}

function linesReply(path: string, lines: Lines): Reply {
  const { text, first, total, more, cutLine, endings } = lines;
  const end = first + lines.count;
  const range = first < 0 ? `${first} to ${end - 1} from the end` : `${first + 1}-${end}`;
  const none = total === 0 ? "none; the file is empty" : `none; the file has only ${count(total ?? 0, "line")}`;
  return {
    fields: {
      path,
      lines: lines.count === 0 ? none : total === undefined ? range : `${range} of ${total}`,
      size: total === undefined && formatBytes(lines.size),
      next_offset: more && end,
      cut:
        cutLine !== undefined &&
        `This line has ${formatBytes(cutLine)}, and only its first ${count(text.length, "character")} are shown. ` +
          "For the rest use search_files, or a command such as cut -c.",
      encoding: describeEncoding(lines.encoding),
      line_endings: endings !== "lf" && endings,
    },
    bodies: [{ name: "content", text }],
  };
}

function imageReply(path: string, { data, mimeType, width, height, source }: FittedImage): Reply {
  const scaled = width !== source.width || height !== source.height;
  return {
    fields: { path, image: `${source.width}x${source.height}`, scaled_to: scaled && `${width}x${height}` },
    image: { data, mimeType },
  };
}
