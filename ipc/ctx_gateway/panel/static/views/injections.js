import { call } from "../api.js";
import { injectionCard } from "../injection.js";
import { empty, pageSize, showMore } from "../parts.js";

export default {
  title: "Injections",
  key: "7",
  lead: "What agents were handed on each prompt, as it read then, and why.",
  icon: "M3 12h12m-4-4l4 4l-4 4M15 4h5v16h-5",
  follows: ["activity", "records"],
  async draw() {
    const { injections, more } = await call("panel.injections", { limit: pageSize() });
    if (injections.length) return [injections.map(injectionCard), more && showMore()];
    return empty("No agent has been handed anything yet", "Connect your agents, then start a conversation:",
      "ctx setup");
  },
};
