import { call, serviceStatus } from "../api.js";
import { h } from "../dom.js";
import { capital, code, empty, facts, notice, number, prose, section, table, tag, when } from "../parts.js";

const TONES = { running: "good", degraded: "bad", restarting: "warn" };
const NO_UPKEEP = "Memory can still be read and written, but nothing is imported, synced or watched.";
const WITHOUT_ACTORS = {
  unresponsive: ["The service is not answering", "Nothing is known of its actors until it does.", "ctx runtime status"],
  disabled: ["The service is disabled", NO_UPKEEP, "ctx runtime enable"],
  stopped: ["The service is stopped", NO_UPKEEP, "ctx runtime start"],
  starting: ["The service is starting", "Its actors will be listed in a moment."],
};

const actorRow = ([name, { state, restarts, queueDepth, lastError }]) => [
  [name, lastError && h("p.text.soft", {}, lastError)],
  tag(state, TONES[state]), number(queueDepth), number(restarts),
];

const feature = ({ name, enabled, description, enableWith }) =>
  h("div.wording", {},
    h("p", {}, h("b", {}, `${name} `), enabled ? tag("on", "good") : tag("off")),
    h("p.soft", {}, prose(capital(description))),
    !enabled && h("p", {}, code(enableWith)));

export default {
  title: "Health",
  key: "9",
  lead: "This project's service, and each of its actors.",
  icon: "M3 12h4l3-8l4 16l3-8h4",
  follows: [],
  everyPoll: true,
  async draw() {
    const { running, state, lease, actors, watcher, warnings = [] } = await serviceStatus();
    // Asking such a service anything more would only wait.
    if (state === "unresponsive") return empty(...WITHOUT_ACTORS[state]);
    const store = await call("project.status");
    return [
      [...new Set([...warnings, ...store.warnings])].map((warning) => notice("warn", prose(warning))),
      h("div.split", {},
        running
          ? h("div.stack", {},
            section("Actors", table(["Actor", "State", "Queued", "Restarts"], Object.entries(actors).map(actorRow))),
            section("Service", facts([
              ["Started", lease.startedAt && when(lease.startedAt)],
              ["Process", lease.pid],
              ["Stops", lease.exitsWhenIdle ? "when idle" : "when told to"],
              ["File watching", watcher.reason ? `${watcher.mode}: ${watcher.reason}` : watcher.mode],
              ["To embed", store.pendingEmbeddings > 0 && number(store.pendingEmbeddings)],
            ])))
          : empty(...WITHOUT_ACTORS[state]),
        section("Features", store.features.map(feature))),
    ];
  },
};
