/** The session's token. It is kept by origin, so a server on another port of this host never gets it. */
const KEY = "crumble-gateway:session";

export const sessionToken = (): string | null => localStorage.getItem(KEY);

export const setSessionToken = (token: string | null): void => {
  if (token === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, token);
  // The browser tells only the other tabs.
  dispatchEvent(new StorageEvent("storage", { key: KEY }));
};
