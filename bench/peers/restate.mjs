import http2 from "node:http2";
import * as restate from "@restatedev/restate-sdk";
import { TICKS, approved, model, port, stored, tool } from "./workload.mjs";

const agent = restate.service({
  name: "agent",
  handlers: {
    async run(context) {
      const ticks = [];
      while (ticks.length < TICKS) {
        await context.run("model", model);
        await context.run("tool", tool);
        ticks.push("tick");
      }
      return ticks;
    },
  },
});

const held = restate.workflow({
  name: "held",
  handlers: {
    async run(context) {
      await context.run("model", model);
      await context.promise("approval");
      await context.run("tool", approved);
      stored();
    },
    approve: (context) => context.promise("approval").resolve(true),
  },
  options: { inactivityTimeout: { seconds: 1 } },
});

const handler = restate.createEndpointHandler({ services: [agent, held] });
http2.createServer(handler).listen(Number(port), "127.0.0.1");
