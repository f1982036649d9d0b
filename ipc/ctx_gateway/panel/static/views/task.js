import { call } from "../api.js";
import { h, present } from "../dom.js";
import {
  capital, code, count, empty, joined, list, meta, notice, pageSize, row, section, showMore, tag, unfolding, when, words,
} from "../parts.js";
import { href } from "../route.js";

const LISTS = { pendingTasks: "To do", completed: "Done", decisions: "Decisions", risks: "Risks" };
const NAMES = { ...LISTS, progressSummary: "Progress", relatedFiles: "Files" };
const FILES_NAMED = 8;

const titled = (title, ...children) => h("div", {}, h("h3", {}, title), children);
const commitOf = ({ commit }) => commit && code(commit.slice(0, 7));

function drifted({ commitsAhead, commitsBehind, changedFiles }) {
  const unnamed = changedFiles.length - FILES_NAMED;
  const said = [
    commitsAhead === null && "its commit has left the history",
    commitsAhead > 0 && count(commitsAhead, "new commit"),
    commitsBehind > 0 && `${count(commitsBehind, "commit")} of its own missing here`,
    changedFiles.length > 0 &&
      ["changes in ", joined(changedFiles.slice(0, FILES_NAMED).map(code)), unnamed > 0 && ` and ${unnamed} more`],
  ].filter(Boolean);
  return said.length > 0 && notice("warn", "Since it was saved: ", joined(said), ".");
}

async function difference(toSnapshotId) {
  const { changes } = await call("context.diff", { toSnapshotId });
  const lines = changes.map(({ field, before, after, added, removed }) =>
    titled(NAMES[field] ?? capital(words(field)),
      present(removed ?? before).map((text) => h("del.text", {}, text)),
      present(added ?? after).map((text) => h("ins.text", {}, text)),
      added?.length === 0 && removed.length === 0 && h("p.soft", {}, "Reordered")));
  return lines.length ? lines : h("p.soft", {}, "The State did not change.");
}

const notesUnder = (title, notes) =>
  notes.length > 0 && section(title, notes.map((note) =>
    h("div.wording", {}, h("p.text", {}, note.message),
      meta(tag(note.kind, note.kind === "problem" ? "bad" : "plain"), when(note.createdAt)))));

function whole({ context, state: saved, drift }, isCurrent) {
  const unsaved = context.unsavedCheckpoint;
  const state = unsaved ?? saved;
  const lists = Object.entries(LISTS).filter(([key]) => state[key].length > 0);
  return h("section.card", {},
    h("h2.large.text", {}, context.title),
    meta(isCurrent ? tag("current", "good") : tag(context.status), context.branch && code(context.branch),
      ["saved ", when(context.updatedAt)]),
    unsaved && notice("plain", "This is the checkpoint of ", when(unsaved.createdAt),
      ", which came too soon after the last to be a Snapshot of its own. Agents are given it."),
    state.progressSummary && h("p.text", {}, state.progressSummary),
    state.lastError && notice("bad", h("b", {}, "Last error: "), h("span.text", {}, state.lastError)),
    drifted(drift),
    lists.length > 0 && h("div.lists", {}, lists.map(([key, title]) =>
      titled(title, h(`ul.${key}`, {}, state[key].map((item) => h("li.text", {}, item)))))),
    state.relatedFiles.length > 0 && titled("Files", meta(state.relatedFiles.map(code))));
}

const chain = (snapshots) =>
  section("Snapshots",
    h("ol.timeline", {}, snapshots.slice(0, pageSize()).map((snapshot, place) =>
      h("li", {}, unfolding(snapshot.snapshotId,
        meta(h("b", {}, snapshot.mode === "baseline" ? "Baseline" : `Patch ${snapshots.length - place - 1}`),
          when(snapshot.createdAt), commitOf(snapshot)),
        () => difference(snapshot.snapshotId))))),
    snapshots.length > pageSize() && showMore());

export default {
  title: "Task",
  key: "1",
  lead: "What an agent is told when it picks the work up.",
  icon: "M5 21V4m0 0h12l-2.5 4L17 12H5",
  follows: ["records"],
  async draw({ id }) {
    const [{ currentId, contexts }, loose] = await Promise.all([
      call("context.list", { all: true }), call("note.list", { noContext: true, openOnly: true, limit: pageSize() }),
    ]);
    const looseNotes = [notesUnder("Notes with no task", loose), loose.length === pageSize() && showMore()];
    const chosen = id ?? currentId ?? contexts[0]?.id;
    if (!chosen) {
      return [
        empty("No task is saved yet", "Agents save one as they work. You can too:", 'ctx checkpoint --title "Fix the login form"'),
        looseNotes,
      ];
    }
    const shown = await call("context.show", { context: chosen });
    const others = contexts.filter((context) => context.id !== chosen);
    return h("div.split", {},
      h("div.stack", {}, whole(shown, chosen === currentId), notesUnder("Open Notes", shown.notes), looseNotes),
      h("div.stack", {},
        shown.snapshots.length > 0 && chain(shown.snapshots),
        others.length > 0 && list(
          others.slice(0, pageSize()).map((context) =>
            row(context.id, href("task", { id: context.id }), h("p.text", {}, context.title),
              meta(context.status !== "active" && tag(context.status), context.branch && code(context.branch),
                when(context.updatedAt)))), "Other tasks"),
        others.length > pageSize() && showMore()));
  },
};
