// The data that analyze::views and render::html write into the page.

type Span = [number, number];

interface Line {
  label: string;
  side: number;
  is_repeat: boolean;
  colour?: string;
  statement?: number;
  axis: number;
  values: (number | null)[];
}

interface PanelData {
  key: string;
  title: string;
  unit: string;
  help: string;
  windows_a_step: number;
  headline: boolean;
  shape: "lines" | "stack" | "heat";
  lines: Line[];
}

interface Group {
  title: string;
  panels: PanelData[];
  constant: string[];
  missing: string[];
}

interface TimelineData {
  span: Span;
  axes: number[][];
  groups: Group[];
  marks: { side: number; at_s: number; text: string }[];
  warm_ups: [number, Span][];
}

interface FlameData {
  title: string;
  per: string;
  is_pruned: boolean;
  names: string[];
  nodes: [depth: number, name: number, seconds: number[]][];
}

interface Dip {
  side: number;
  span: Span;
  flame: FlameData | null;
}

interface Charts {
  sides: string[];
  timeline: TimelineData;
  dips: Dip[];
  flames: FlameData[];
  statements: (FlameData | null)[];
}

interface Curves {
  label: string;
  unit: string;
  rows: string[];
  columns: string[];
  cells: { row: string; column: string; median: number; before: number | null }[];
}
