/** The records that the server answers with, as far as the console reads them. */

export type Args = Record<string, unknown>;
export type RunState = "running" | "sleeping" | "complete" | "cancelled" | "error";
export type Wait = "timer" | "hold" | "pause" | "subagents" | "provider" | "budget";
export type Decision = "approve" | "reject" | "mark_done" | "expire";
export type Effect = "read" | "write" | "external";

export const MISSION_AGENT = "agt_mission";

export const SCOPES = [
  "agent.read",
  "agent.write",
  "run.read",
  "run.create",
  "run.cancel",
  "stream.subscribe",
  "hold.decide",
  "memory.read",
  "memory.write",
  "tool.invoke",
  "subject.read",
  "subject.export",
  "subject.erase",
  "provider.read",
  "provider.write",
] as const;
export type Scope = (typeof SCOPES)[number];

export interface Caller {
  name: string;
  owner: boolean;
  scopes: Scope[];
}

export interface Page<T> {
  items: T[];
  next_cursor?: string | null;
}

/** An agent's run has a final message, and a mission has the rest. */
export interface RunResult {
  final_message?: string;
  result?: unknown;
  reason?: string;
  verdict?: string;
  summary?: string;
  cost_usd?: number;
}

export interface Run {
  id: string;
  agent_id: string;
  goal: string;
  state: RunState;
  waiting_on: Wait | null;
  started_at: string;
  ended_at: string | null;
  /** A top run's includes its descendants'. Only `run.list` gives it. */
  total_cost_usd: number;
  result: RunResult | null;
  metadata: { repo?: string };
}

export interface Hold {
  id: string;
  run_id: string;
  agent_id: string;
  state: "pending" | "approved" | "rejected" | "expired";
  tool_name: string;
  args: Args | null;
  reviewer: string;
  reason: string;
  note: string;
  rewound_by: string | null;
  created_at: string;
  expires_at: string | null;
  decision: Decision | null;
  decided_by: string | null;
  decided_at: string | null;
  comment: string | null;
}

export interface PolicyRule {
  tool: string;
  agent?: string;
  args?: Record<string, string | Partial<Record<"gt" | "ge" | "lt" | "le", number>>>;
  action: "allow" | "hold" | "deny";
  reviewer?: string;
}

export interface Definition {
  name: string;
  constitution: {
    immutable_directives: string;
    mutable_prompt: string;
    mutable_prompt_policy: "auto" | "approval_required" | "locked";
  };
  toolset: string[];
  ceilings: Record<"max_cycles" | "max_subagents" | "max_tool_calls_per_cycle" | "max_wall_seconds", number>;
  budgets: Record<"tokens_per_cycle" | "tool_calls_per_cycle" | "seconds_per_cycle", number>;
  runner: { provider_id: string | null; model: string | null } | null;
  metadata: { helix?: { policy?: PolicyRule[]; budget_usd?: number } };
}

export interface Agent extends Definition {
  id: string;
  root_agent_id: string;
  parent_agent_id: string | null;
  lifecycle_state: string;
  updated_at: string;
  /** Set when the configuration defines the agent, which is then read-only. */
  source_sha256: string | null;
  running_runs: number;
  sleeping_runs: number;
  external_mcp_servers: { name: string; url: string }[];
}

export interface Tool {
  name: string;
  description: string;
  effect: Effect;
  always: boolean;
  missing: string | null;
}

export interface Provider {
  id: string;
  name: string;
  kind: string;
  api_key_hint: string;
  base_url: string | null;
  default_model: string | null;
  usd_per_mtok: { input: number; output: number } | null;
}

export interface McpServer {
  name: string;
  transport: string;
  at: string;
  trusted: boolean;
}
