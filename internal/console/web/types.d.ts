// The answers of the JSON API, which docs/console.md describes.

export type Level = "NORMAL" | "WARNING" | "CRITICAL";

export interface ByVerdict {
  allow: number;
  log: number;
  throttle: number;
  block: number;
}

export interface Answers {
  ran: number;
  rows: number;
  failed: number;
  code?: string;
  longest_ms: number;
}

export interface Alert {
  id: string;
  time: string;
  level: Level;
  action: string;
  message: string;
  reason?: string;
  rule?: string;
  would?: string;
  code?: string;
  count: number;
  last: string;
  answers: Answers;
  incident?: string;
  user?: string;
  database?: string;
  address?: string;
  application?: string;
  sql?: string;
  span?: string;
  /** Which occurrence of span in sql is meant, from 1. */
  span_ordinal?: number;
  score?: number;
}

export interface EventDetail extends Alert {
  rules?: string[];
  exempt?: boolean;
  remedy?: string;
  allow?: string;
  allow_command?: string;
  masked: boolean;
  shape?: string;
  injection: boolean;
  decided_by?: string;
  reasons?: string[];
  usual?: string;
  duration_ms?: number;
  prediction?: { ms: number; low_ms: number; high_ms: number; source: string };
  port?: number;
  backend_pid?: number;
  trace_id?: string;
  tags?: Record<string, string>;
}

export interface Injectable {
  user: string;
  database: string;
  statement: string;
  proofs: number;
  guarded_until: string;
}

export interface Status {
  status: Level;
  cause?: Alert;
  until?: string;
  mode: string;
  version: string;
  started: string;
  connections: number;
  per_second: ByVerdict;
  total: ByVerdict;
  waiting: number;
  dropped_events: number;
  /** There is a control token, so sessions can be cancelled and closed. */
  control: boolean;
}

export interface Traffic {
  step_seconds: number;
  points: (ByVerdict & { time: string })[];
  total: ByVerdict;
}

export interface Incident {
  id: string;
  level: Level;
  open: boolean;
  user: string;
  address: string;
  first: string;
  last: string;
  events: number;
  omitted: number;
  rules: string[];
  /** The attempts: statements that looked like injections. */
  probes: number;
  blocked: number;
  answers: Answers;
  other_answers: Answers;
  verdict: string;
}

export interface Client {
  /** That of its open incident. */
  level: Level;
  user: string;
  address: string;
  connections: number;
  rate: number;
  norm: number;
  syntax_errors: number;
  suspicious: number;
  new_address: boolean;
  unusual_hour: boolean;
  first_seen: string;
  last_seen: string;
}

export interface Session {
  id: number;
  backend_pid: number;
  state: "active" | "queued" | "idle" | "idle in transaction" | "idle in transaction (aborted)";
  user: string;
  database: string;
  address?: string;
  application?: string;
  /** The shape of the statement that is active or queued, or of an open transaction's last. */
  statement?: string;
  shape?: string;
  /** The statement's age, or else how long the session has been idle. */
  state_ms: number;
  transaction_ms: number;
  prediction?: EventDetail["prediction"];
  /** The rules whose slots it holds or, if it is queued, waits for. */
  throttles?: string[];
}

export interface Intervention {
  event: string;
  session: Session;
}

export interface SlowShape {
  shape: string;
  text: string;
  user: string;
  database: string;
  runs: number;
  typical_ms: number;
  peak_ms: number;
  predicted_ms: number;
  actual_ms: number;
  source?: string;
  cut_short: boolean;
}

export interface Timing {
  slowest: SlowShape[];
  accuracy: { source: string; count: number; within_25: number; median_q_error: number; p90_q_error: number; trusted: boolean }[];
}

export interface Queue {
  rule: string;
  conditions: string;
  running: number;
  waiting: number;
  concurrency: number;
  per: string;
  max_wait_ms: number;
}

export interface Model {
  kind: string;
  hash: string;
  tables: { title: string; method: string; rows: { name: string; text: string; paper?: string }[] }[];
}

/** Bytes of UTF-8. */
export interface Span {
  start: number;
  end: number;
}

export interface Feature {
  name: string;
  meaning: string;
  on: boolean;
  alone: number;
}

export interface Flip {
  changes: { name: string; meaning: string; on: boolean }[];
  score: number;
  action: string;
}

export interface Explanation {
  action: string;
  would?: string;
  score: number;
  rule?: string;
  reason?: string;
  allow?: string;
  allow_command?: string;
  /** PostgreSQL's grammar does not accept the text. */
  invalid?: boolean;
  /** The rules that rest on its run time, plan or client's behaviour, and may match when it runs. */
  undecided?: { rule: string; action: string; conditions: string }[];
  spans: Span[];
  features: Feature[];
  flips: Flip[];
  flips_found: number;
  flipped?: Flip;
  nearest_case: { sql: string; attack: boolean; technique?: string; meant?: string; score: number } | null;
  counterfactual: { sql: string; score: number; action: string; edits: (Span & { with: string })[] } | null;
  note?: string;
}

/** A page is built once. Its refresh is called twice a second while it is in view. */
export interface Page {
  title: string;
  content: Node[];
  /** Called in place of refresh while the status cannot be read. */
  lost?: () => void;
  refresh?: (status: Status) => Promise<unknown>;
}

export type Child = Node | string | number | false | null | undefined | Child[];
