import { randomUUID } from "node:crypto";
import { Annotation, Command, END, START, StateGraph, interrupt } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import Database from "better-sqlite3";
import { TICKS, approved, model, serve, settings, stored, tool } from "./workload.mjs";

// In WAL mode better-sqlite3 syncs no commit unless it is told to.
const database = new Database(settings[0]);
database.pragma("journal_mode=WAL");
database.pragma("synchronous=FULL");
const checkpointer = new SqliteSaver(database);

// The state keeps only the latest reply, which is LangGraph's best case.
const State = Annotation.Root({ ticks: Annotation(), reply: Annotation(), result: Annotation() });

const graph = (toolNode, after) =>
  new StateGraph(State)
    .addNode("model", async () => ({ reply: await model() }))
    .addNode("tool", toolNode)
    .addEdge(START, "model")
    .addEdge("model", "tool")
    .addConditionalEdges("tool", after)
    .compile({ checkpointer });

const agent = graph(
  async ({ ticks }) => ({ ticks: ticks + 1, result: await tool() }),
  ({ ticks }) => (ticks < TICKS ? "model" : END),
);
const held = graph(
  async () => ({ result: interrupt("approval") && (await approved()) }),
  () => END,
);

const thread = (thread_id) => ({ configurable: { thread_id }, durability: "sync", recursionLimit: 1000 });

serve({
  run: async () => Array((await agent.invoke({ ticks: 0 }, thread(randomUUID()))).ticks).fill("tick"),
  hold: (id) => held.invoke({ ticks: 0 }, thread(id)).then(() => null),
  approve: (id) => held.invoke(new Command({ resume: true }), thread(id)).then(stored),
});
