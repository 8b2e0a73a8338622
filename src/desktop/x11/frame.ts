import type { Translated } from "x11";
import type { Rect } from "../desktop.ts";
import type { Connection } from "./connection.ts";

/** A window as it is seen: with its decorations, and without the shadow that it or its manager draws around those. */
export async function frameOf(connection: Connection, id: number, top: number): Promise<Rect | undefined> {
  const [outer, decorated, shadow] = await Promise.all([
    connection.geometry(top),
    id === top ? undefined : withDecorations(connection, id),
    connection.numbers(id, "_GTK_FRAME_EXTENTS"),
  ]);
  if (!outer) return undefined;
  // Metacity's and Mutter's frames reach past what they show. A window that is rolled up shows less than it has.
  const fits = decorated && decorated.width <= outer.width && decorated.height <= outer.height;
  return grown(fits ? decorated : outer, shadow, -1);
}

async function withDecorations(connection: Connection, id: number): Promise<Rect | undefined> {
  const [size, place, extents] = await Promise.all([
    connection.geometry(id),
    connection.askAbout<Translated>((done) => connection.x.TranslateCoordinates(id, connection.root, 0, 0, done)),
    connection.numbers(id, "_NET_FRAME_EXTENTS"),
  ]);
  return size && place && extents.length > 0
    ? grown({ ...size, x: place.destX, y: place.destY }, extents, 1)
    : undefined;
}

function grown({ x, y, width, height }: Rect, extents: number[], sign: 1 | -1): Rect {
  const [left = 0, right = 0, above = 0, below = 0] = extents.map((extent) => extent * sign);
  return { x: x - left, y: y - above, width: width + left + right, height: height + above + below };
}
