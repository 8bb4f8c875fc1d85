/** Discord's permissions, under the names that its settings show. */
export const PERMISSIONS = {
  Administrator: 1n << 3n,
  "View Channel": 1n << 10n,
  "Send Messages": 1n << 11n,
  "Attach Files": 1n << 15n,
  "Read Message History": 1n << 16n,
  Connect: 1n << 20n,
  "Manage Threads": 1n << 34n,
  "Send Messages in Threads": 1n << 38n,
} as const;
export type Permission = keyof typeof PERMISSIONS;

export const bitsOf = (names: ReadonlyArray<Permission>): bigint =>
  names.reduce((bits, name) => bits | PERMISSIONS[name], 0n);

/** What the invite link asks for. */
export const INVITED: ReadonlyArray<Permission> = [
  "View Channel",
  "Send Messages",
  "Send Messages in Threads",
  "Read Message History",
  "Attach Files",
];
