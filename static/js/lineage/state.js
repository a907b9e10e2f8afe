// The address is the page's whole state, so every change of state is a link.
import { byId } from "./dom.js";

const LISTS = ["up", "down", "open", "all", "fold"];
const VALUES = ["table", "column", "view", "conditions", "impact", "limit", "date"];

export function current() {
  const query = new URLSearchParams(location.search.toLowerCase());
  return Object.fromEntries([
    ...VALUES.map((name) => [name, query.get(name) ?? ""]),
    ...LISTS.map((name) => [name, query.getAll(name)]),
  ]);
}

function search(state) {
  const pairs = Object.entries(state).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  return `?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/** The address of this state with some changes. */
export const changed = (changes) => search({ ...current(), ...changes });

/** The address of another table or column, in the same view. Its card keeps the columns that it shows. */
export function about(table, column = "") {
  const { view, conditions, impact, all, date } = current();
  return search({ table, column, view, conditions, impact, date, all: all.filter((name) => name === table) });
}

/** The address of the whole warehouse, in the same view. */
export function wholeWarehouse() {
  const { view, date } = current();
  return search({ view, date });
}

/** The address of the list of all that this state's table or column reaches. */
export const impactList = ({ table, column, date }) =>
  byId("lineage").dataset.impact + search({ table, column, date });

/** Asks the lineage API, and gives its answer's `body` and `headers`. A refusal is thrown in the API's own words. */
export async function request(resource, query, signal) {
  const response = await fetch(byId("lineage").dataset.api + resource + search(query), { signal });
  if (response.status >= 500) throw new Error(gettext("The server could not answer. Try again."));
  const body = await response.json();
  if (!response.ok) throw new Error(body.fields?.date?.[0] ?? body.detail, { cause: body.fields });
  return { body, headers: response.headers };
}

export const ask = async (...question) => (await request(...question)).body;
