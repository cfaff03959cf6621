// Requests to the daemon.

const PATIENCE_SECONDS = 8;

export function request(path, options) {
  // A browser will not fetch from an address with a password in it, which a bookmark may have.
  const url = new URL(path, location.origin + location.pathname);
  return fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000) });
}
