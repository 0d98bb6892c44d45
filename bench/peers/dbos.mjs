import { DBOS } from "@dbos-inc/dbos-sdk";
import { TICKS, approved, model, serve, settings, stored, tool } from "./workload.mjs";

async function agent() {
  const ticks = [];
  while (ticks.length < TICKS) {
    await DBOS.runStep(model, { name: "model" });
    await DBOS.runStep(tool, { name: "tool" });
    ticks.push("tick");
  }
  return ticks;
}

async function held() {
  await DBOS.runStep(model, { name: "model" });
  await DBOS.recv("approval", 3600);
  await DBOS.runStep(approved, { name: "tool" });
  stored();
}

const agentWorkflow = DBOS.registerWorkflow(agent);
const heldWorkflow = DBOS.registerWorkflow(held);
const start = (workflow, workflowID) => DBOS.startWorkflow(workflow, { workflowID })().then(() => null);

DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: settings[0],
  enableOTLP: false,
  tracingEnabled: false,
  runAdminServer: false,
  logLevel: "error",
});
await DBOS.launch();
serve({
  run: () => agentWorkflow(),
  hold: (id) => start(heldWorkflow, id),
  approve: (id) => DBOS.send(id, true, "approval"),
});
