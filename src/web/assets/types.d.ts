// What the API sends, as far as the page reads it. docs/api.md describes it in full.

type Status = "queued" | "planned" | "running" | "paused" | "done" | "failed";
type Child = Node | string | number | false | null | undefined;

/** A part of the page. `refresh` is called whenever something stored has changed. */
interface View {
  node: HTMLElement;
  refresh: (agenda: Agenda) => Promise<void>;
}

type Action = "stop" | "resume" | "tell" | "undo" | "bring_back" | "continue" | "merge" | "discard";
type UndoState = "undone" | "partly_undone" | "partly_brought_back";
type Fate =
  { kind: "merged"; into: string; commit: string } | { kind: "discarded" } | { kind: "continued"; by: string };

interface Failure {
  message: string;
  hint?: string | null;
}

interface Info {
  workspace: string;
  settings_error: Failure | null;
}

interface Standing {
  run: string;
  status: Status;
  verified: boolean;
  awaits_answer: boolean;
  needless: boolean;
  fate: Fate | null;
  undo: UndoState | null;
  job: string | null;
}

interface RunSummary extends Standing {
  objective: string;
  workspace: string;
  started: string;
  tasks_settled: number;
  tasks_total: number;
}

interface AgendaItem extends RunSummary {
  account: string;
  questions: Question[];
  assumptions: number;
  holds_up: string | null;
}

type Agenda = Record<"waiting" | "ready" | "failed", AgendaItem[]>;

interface Assumption {
  question: string;
  assumed: string | null;
}

interface Finding {
  file: string | null;
  line: number | null;
  severity: string;
  message: string;
}

interface ChangedFile {
  path: string;
  change: "new" | "changed" | "deleted";
  added: number | null;
  removed: number | null;
  tests: boolean;
}

interface LineComment {
  path: string;
  line: number;
  quote: string;
  text: string;
}

interface Task {
  id: number;
  description: string;
  status: "pending" | "done" | "failed" | "dropped" | "blocked";
  depends_on?: number[] | null;
  file_path?: string | null;
  reason?: string | null;
  undone?: boolean;
  files: string[];
}

interface Spending {
  calls: number;
  prompt_tokens: number;
  cached_tokens: number;
  completion_tokens: number;
  cost?: number;
}

interface Criterion {
  text: string;
  state: "shown" | "reviewed" | "unmet";
  evidence: string | null;
}

interface Point {
  value: number;
  kept: boolean;
}

interface Run extends Standing {
  pause: "question" | "budget" | "interrupted" | "stopped" | "obstacle" | null;
  actions: Action[];
  questions: Question[];
  assumptions: Assumption[];
  instructions: { text: string; taken_up: boolean }[];
  reviews: { rounds: { findings: Finding[] }[] };
  follows: string | null;
  publication: { state: "published"; url: string } | { state: "delayed"; cause: string } | { state: "clashing" } | null;
  left: string[];
  in_queue: boolean;
  verdict: string;
  criteria: Criterion[];
  gaps: { unnoticed: { path: string; name: string; line: number }[]; untried: number };
  measurements: Point[];
  reason: string | null;
  objective: string;
  workspace: string;
  model: string;
  started: string;
  branch: string | null;
  pruned: boolean;
  usage: Spending;
  usage_by: { role: (Spending & { role: string })[] };
  tasks: Task[];
}

interface Undone {
  files: string[];
  conflicts: string[];
}

interface Output {
  command: string;
  passed: boolean;
  output: string;
}

type RunEvent =
  | { event: "run_started"; model: string; sandbox: string; check: string | null; budget?: { run_tokens?: number } }
  | { event: "planned"; tasks: Task[]; repair: boolean }
  | { event: "research_chosen" }
  | { event: "criteria_judged"; met: number; total: number }
  | ({ event: "measured" } & Point)
  | { event: "plan_revised"; reason: string }
  | { event: "plan_critiqued"; approved: boolean; findings: string[] }
  | { event: "reviewed"; approved: boolean; findings: Finding[] }
  | { event: "instruction_added" | "lesson_learned" | "question_asked"; text: string }
  | { event: "question_answered"; answer: string; by_default: boolean; outcome?: string }
  | ({ event: "assumed" } & Assumption)
  | ({ event: "settled" } & Fate)
  | { event: "task_started" | "task_changed"; task: number; description: string }
  | { event: "task_routed"; agent: string; file_path: string | null }
  | { event: "progress"; activity: string; done_bytes: number; total_bytes: number }
  | { event: "waiting"; reason: string; seconds: number }
  | { event: "tool_called"; name: string; arguments: string; ok: boolean; result: string }
  | ({ event: "command_finished" | "setup_finished" } & Output)
  | ({ event: "check_finished"; stage: string; tests: { passed: number; failed: number } | null } & Output)
  | { event: "attempt_rejected"; attempt: number; reason: string }
  | { event: "task_done"; task: number; provisional: boolean }
  | { event: "task_failed"; task: number; reason: string }
  | { event: "task_dropped"; description: string; reason: string }
  | { event: "committed"; branch: string; commit: string }
  | { event: "undone"; undone: boolean; left?: string[] }
  | { event: "warning"; message: string }
  | { event: "run_finished"; status: Status; verified: boolean; reason: string | null };

interface Live {
  role: string;
  text: string;
}

interface Question {
  id: number;
  run: string;
  kind: "plan" | "task" | "failed_task" | "review" | "permission" | "install" | "tests" | "worker";
  text: string;
  task: number | null;
  task_description: string | null;
  asked: string | null;
  lifts: string | null;
}

type Job = {
  name: string;
  objective: string;
  workspace: string;
  when: "always" | "check-fails";
  last: RunSummary | null;
  held_up: string | null;
} & (
  | { kind: "schedule"; cron: string; timezone: string; next: string[] }
  | { kind: "watch"; paths: string[] }
  | { kind: "inbox"; folder: string }
  | { kind: "forge"; label: string }
);

type Markup = string | { tag: string; children: Markup[]; href?: string; class?: string; start?: number };

interface Message {
  number: number;
  speaker: "user" | "assistant";
  text: string;
  blocks: Markup[];
  run?: string | null;
}

interface Learner {
  name: string;
  level: number;
  level_name: string;
  exercise: { title: string } | null;
  history: { title: string; at: string; passed: number | null; total: number | null }[];
}

interface ConversationSummary {
  id: number;
  kind: "chat" | "tutor";
  title: string;
  updated: string;
}

interface Conversation extends ConversationSummary {
  busy: boolean;
  error: Failure | null;
  learner: Learner | null;
  messages: Message[];
}
