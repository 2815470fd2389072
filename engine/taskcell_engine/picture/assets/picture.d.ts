// What page.py puts in the data block. The Python structs of the same names say what fields mean.

type State = "error" | "waiting" | "canceled" | "warning" | "success" | "idle";

interface Failure {
  message: string;
  description?: string;
  nodeName?: string;
  itemIndex?: number;
}

interface Card {
  name: string;
  kind: string;
  corner: [x: number, y: number];
  state: State;
  mode: string;
  runs: number;
  firstStep: number | null;
  items: number;
  ms: number;
  reason: { brief: string; text: string } | null;
  leftover: string | null;
}

interface Wire {
  source: number;
  output: number;
  target: number;
  input: number;
  label: string;
  items: number | null;
}

interface Row {
  index: number;
  fields: [name: string | null, json: string][];
  files?: string[];
  cut?: boolean;
}

interface Port {
  key: string;
  label: string;
  count: number;
  rows: Row[];
}

interface Run {
  step: number;
  node: number;
  index: number;
  state: State;
  ms: number;
  why: string;
  error: Failure | null;
  culprit: [key: string, index: number] | null;
  warnings: string[];
  tries: number;
  failedTries: string[];
  cells: { tasks: number; wallSeconds: number; cpuSeconds: number; peakMemoryBytes: number };
  logLines: number;
  logs: string[];
  inputs: ({ key: string; node: number; count: number } | null)[];
  question: Port | null;
  outputs: Port[];
}

interface Links {
  key: string;
  node: number;
  run: number;
  output: number;
  label: string;
  spans: [first: number, count: number, parent: string, parentFirst: number, parentCount: number][];
  deadEnd?: string;
}

interface Picture {
  name: string;
  id: string;
  status: string;
  mode: string;
  startedAt: string | null;
  stoppedAt: string | null;
  waitTill: string | null;
  error: Failure | null;
  runCount: number;
  itemCount: number;
  cardSize: [width: number, height: number];
  nodes: Card[];
  wires: Wire[];
  runs: Run[];
  links: Links[];
}

// What the page keeps while it is open.

interface Hop {
  links: Links;
  indexes: Set<number>;
  ends: boolean;
}

interface Trail {
  /** By output key, from the item itself backwards. */
  hops: Map<string, Hop>;
  /** Each is `SOURCE:OUTPUT:TARGET`. */
  wires: Set<string>;
  isComplete: boolean;
}

interface View {
  node: number;
  run: Run | undefined;
  /** The key of the input or output whose items are shown. */
  port: string | undefined;
  format: "Table" | "JSON";
  trail: Trail | undefined;
}

type Show = (change: Partial<View>) => void;
