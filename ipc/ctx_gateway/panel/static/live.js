// Asking the service for its state and for changes, and saying truly whether the page is current.

import { call, serviceStatus } from "./api.js";

const [IDLE_MS, POLL_MS, RETRY_MS, PULSE_MS] = [200, 1000, 3000, 3000];
export const STATES = {
  running: "Live",
  starting: "Starting",
  stopped: "Stopped",
  disabled: "Disabled",
  unresponsive: "Not answering",
  offline: "Not live",
};

async function look() {
  const service = await serviceStatus();
  if (service.state === "unresponsive") return service;
  // This wakes a service that is only stopped, and works without one that is disabled.
  const pulse = await call("panel.pulse", {}, AbortSignal.timeout(PULSE_MS)).catch((error) => ({ error }));
  if (!pulse.error) return { ...(service.state === "stopped" ? await serviceStatus() : service), pulse };
  const again = await serviceStatus();
  return again.running ? { state: "offline", error: pulse.error } : again;
}

/** Call `report({ state, advice, error, pulse })` for ever, whenever `isWanted()`. */
export async function keepLooking(isWanted, report) {
  for (;;) {
    const seen = isWanted() && (await look().catch((error) => ({ state: "offline", error })));
    if (seen) report(seen);
    await new Promise((resume) => setTimeout(resume, !seen ? IDLE_MS : seen.running ? POLL_MS : RETRY_MS));
  }
}
