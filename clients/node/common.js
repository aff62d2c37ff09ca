// What the JavaScript clients share.

export const databaseUrl = process.env.DATABASE_URL ?? "";

/** Looks like an attack, and is only ever sent as a value. */
export const hostileText = "1' AND (SELECT 1 FROM pg_sleep(5)) IS NULL; -- \\";
