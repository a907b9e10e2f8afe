// The tables' states for a business date: the bar that chooses the date, its legend, and the badges on cards.
import { byId, html, shortName, svg } from "./dom.js";
import { changed } from "./state.js";

// The most urgent first. Each has a sign of its own, as an SVG path, for those who cannot tell the colours apart.
const STATES = {
  failed: { sign: "M5,5l6,6m0,-6l-6,6", label: gettext("Failed"), meaning: gettext("Its run failed.") },
  rules_failed: {
    sign: "M8,4v4.5m0,3v.1",
    label: gettext("Rules failed"),
    meaning: gettext("It is loaded, but a rule failed."),
  },
  held: {
    sign: "M6,5v6m4,0v-6",
    label: gettext("Held"),
    meaning: gettext("A blocking rule or a missing input holds its run."),
  },
  stale: {
    sign: "M11.5,9.5a3.8,3.8 0 1 1 -.6,-4m.6,-1.7v2.7h-2.7",
    label: gettext("Stale"),
    meaning: gettext("Its data is wrong or unfinished, and needs a run."),
  },
  late: {
    sign: "M7.5,4v4.5l3,2",
    label: gettext("Late"),
    meaning: gettext("It missed its SLA, or has not arrived."),
  },
  waiting: {
    sign: "M5.5,4.5h5l-5,7h5z",
    label: gettext("Waiting"),
    meaning: gettext("Its run has not started yet."),
  },
};
let byTable = new Map();

export function setStates({ states }) {
  byTable = new Map();
  for (const each of states) byTable.set(each.table, [...statesOf(each.table), each]);
}

const statesOf = (table) => byTable.get(table) ?? [];

/** The most urgent state among these tables. */
export const worstState = (tables) => Object.keys(STATES).find((state) => inState(tables, state).length);

/** For sorting: the place of their most urgent state, and after all of those if they have none. */
export const urgency = (tables) => [...Object.keys(STATES), undefined].indexOf(worstState(tables));

const inState = (tables, state) => tables.flatMap(statesOf).filter((each) => each.state === state);

const sign = (state) =>
  svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: STATES[state].sign }));

/** A table that only waits is not in trouble itself. */
export const onlyWaits = (table) => worstState([table]) === "waiting";

/** A link to the run or incident of each state of a table. A `brief` one shows only its sign. */
export function stateBadges(table, brief = false) {
  return statesOf(table).map(({ state, hour, url }) => {
    const text = STATES[state].label + (hour === null ? "" : ` ${String(hour).padStart(2, "0")}:00`);
    const label = `${shortName(table)}: ${text}`;
    const title = `${label}\n${STATES[state].meaning}`;
    return html(
      brief ? "a.table-state.brief" : "a.table-state",
      { href: url, title, "aria-label": label, "data-state": state },
      sign(state),
      !brief && text,
    );
  });
}

/** How many of these tables are in each state. A single one leads to its run, and several to `href`. */
export function stateSums(tables, href) {
  return Object.keys(STATES)
    .map((state) => stateSum(state, tables, href))
    .filter((sum) => !sum.matches(".none"));
}

function stateSum(state, tables, href) {
  const { label, meaning } = STATES[state];
  const found = inState(tables, state);
  const link = found.length === 1 ? { href: found[0].url, title: `${found[0].table}\n${meaning}` } : { href };
  return html(
    found.length ? "a.table-state" : "span.table-state.none",
    { title: meaning, "data-state": state, ...(found.length && link) },
    sign(state),
    `${label} ${found.length}`,
  );
}

/** The legend counts the `tables` on show. Where nothing has ever run, there is no bar. */
export function drawDay({ date, has_runs: hasRuns, states }, tables) {
  const bar = byId("day");
  bar.hidden = !date;
  if (!date) return;
  const shifted = (days) => new Date(Date.parse(date) + days * 864e5).toISOString().slice(0, 10);
  Object.assign(byId("date"), { defaultValue: date, value: date });
  byId("day-before").href = changed({ date: shifted(-1) });
  byId("day-after").href = changed({ date: shifted(1) });
  byId("day-runs").search = `date=${date}`;
  const listed = changed({ view: "list", column: "" });
  const key = Object.keys(STATES).map((state) => stateSum(state, tables, listed));
  const nothing = html("b", {}, gettext("This date has no runs.")); // a row of zeros would say that all is well
  byId("state-key").replaceChildren(...(hasRuns || states.length ? key : [nothing]));
}
