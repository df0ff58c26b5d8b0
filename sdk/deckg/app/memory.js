// What the phone keeps for when the device is out of reach. Several apps may share an origin, under different paths.

const VERSION = 1;
export const PREFIX = `deckg/${VERSION}${new URL(".", import.meta.url).pathname}`;

export function recall(name, otherwise = null) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

/** Gives `value` back. Throws if the browser has no room, so that nothing is taken for kept that is not. */
export function remember(name, value) {
  localStorage.setItem(PREFIX + name, JSON.stringify(value));
  return value;
}

/** The cache of one pack's tiles. A page that is not secure has none. */
export const tileCache = (version) => self.caches?.open(`${PREFIX}tiles/${version}`);

/** Tiles show where the owner has looked. */
export async function dropTiles(butOfVersion) {
  for (const name of (await self.caches?.keys()) ?? []) {
    if (name.startsWith(`${PREFIX}tiles/`) && name !== `${PREFIX}tiles/${butOfVersion}`) await caches.delete(name);
  }
}
