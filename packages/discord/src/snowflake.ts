/** Discord's IDs carry the time of their creation in their upper bits. */
const EPOCH = 1_420_070_400_000;
const TIME_SHIFT = 22n;

export const SNOWFLAKE: RegExp = /^\d{1,20}$/;

export const timeOf = (id: string | bigint): number => Number(BigInt(id) >> TIME_SHIFT) + EPOCH;

export const firstIdAt = (epochMs: number): bigint => BigInt(epochMs - EPOCH) << TIME_SHIFT;
