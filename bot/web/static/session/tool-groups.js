// A run of tool calls folds into one line that counts them by kind.

import { folded, gist } from "../entries/folded.js";
import { argumentsOf, gistOf } from "../entries/tool.js";
import { arrange, badge, element, icon, redraw, say } from "../page.js";

const KINDS = { bash: "command", read_file: "read", tail_file: "read", search_files: "search", list_files: "search" };
// Each of these shows something of its own, which folding would hide.
const APART = ["ask_user", "statuspage_draft", "publish_artifact", "monitor", "agent_dispatch"];
let groups = new Map(); // id of its first call → its node

const folds = ({ type, name, status, artifact, needs_team }) =>
  type === "tool" && !APART.includes(name) && !["waiting", "unknown"].includes(status) && !artifact && !needs_team;
const counts = (entry) => entry.type === "tool" && !(entry.name === "write_todos" && entry.status === "ok");

/** Takes { entry, node } in order, and returns the nodes to show. */
export function grouped(items) {
  const runs = [];
  for (const item of items) {
    const run = runs.at(-1);
    const goesOn = run && folds(run[0].entry) && run[0].entry.invocation_id === item.entry.invocation_id;
    if (goesOn && (folds(item.entry) || item.entry.type === "reasoning")) run.push(item);
    else runs.push([item]);
  }
  const known = groups;
  groups = new Map();
  return runs.flatMap((run) => {
    const [nodes, calls] = [run.map(({ node }) => node), run.map(({ entry }) => entry).filter(counts)];
    if (calls.length < 2) return nodes;
    // A call that is being read stays in view when the next one joins it.
    const group = known.get(calls[0].id) ?? Object.assign(folded("tool-group"), { open: nodes.some(isInUse) });
    groups.set(calls[0].id, group);
    redraw(group.firstChild, calls.map(({ id, status }) => [id, status]), () => summary(calls));
    arrange(group.lastChild, nodes);
    return group;
  });
}

const isInUse = (node) => node.matches(":focus-within, [open]") || Boolean(node.querySelector("[open]"));

function kindOf(call) {
  return call.name === "bash" && argumentsOf(call)?.run_in_background === true ? "background" : (KINDS[call.name] ?? "other");
}

/** It counts calls, and says beside that how many did not succeed. */
function summary(calls) {
  const kinds = calls.map(kindOf);
  const counted = [...new Set(kinds)].map((kind) => {
    const count = kinds.filter((each) => each === kind).length;
    return say(`calls_${kind}${count === 1 ? "_one" : ""}`, { count });
  });
  const having = (status) => calls.filter((call) => call.status === status);
  const flag = (status, tone) => having(status).length && badge(`${say(`tool_${status}`)} ${having(status).length}`, tone);
  const [running] = having("running");
  return [
    icon("chevron"),
    element("b", {}, counted.join(" · ")),
    gist(running ? gistOf(running) : ""),
    flag("error", "bad"),
    flag("stopped"),
    running && icon("spin", say("tool_running")),
  ];
}
