// What can be typed at the cursor: the catalog's tables, and the columns of those that the query names.
const NAME = String.raw`(?:\x60[^\x60]+\x60|"[^"]+"|[\p{L}\p{N}_]+)`;
const KEYWORDS = `select distinct from where group by having order limit join left right full inner cross outer semi on using
  as and or not in is null like rlike between case when then else end with union all except intersect lateral view over
  partition window sort cluster distribute desc asc exists`.split(/\s+/);
const NOT_KEYWORD = String.raw`(?!(?:${KEYWORDS.join("|")})\b)`;
const SOURCE = String.raw`(${NAME}(?:\.${NAME})?)(?:\s+(?:as\s+)?${NOT_KEYWORD}(${NAME}))?`;
const SOURCES = new RegExp(String.raw`\b(?:from|join)\s+(${SOURCE}(?:\s*,\s*${SOURCE})*)`, "giu");
const BEFORE_TABLE = new RegExp(String.raw`\b(?:from\s+(?:${SOURCE}\s*,\s*)*|join\s+)$`, "iu");
const TYPING = new RegExp(String.raw`(?:(${NAME})\.)?([\x60"]?[\p{L}\p{N}_]*)$`, "u");

const bare = (name) => name.replace(/[`"]/g, "").toLowerCase();
const code = (sql) => sql.replace(/'(?:[^'\\]|\\.)*'|--.*|\/\*[^]*?\*\//g, " ");

export class Names {
  #answers = new Map();

  constructor(form) {
    this.form = form;
  }

  // Each table that the SQL names, with its alias and its columns.
  async tablesIn(sql) {
    const sources = [...code(sql).matchAll(SOURCES)].flatMap(([, list]) => [...list.matchAll(new RegExp(SOURCE, "giu"))]);
    const tables = sources.map(([, typed, alias]) => ({
      name: typed.includes(".") ? bare(typed) : `${this.form.elements.database.value}.${bare(typed)}`,
      alias: bare(alias ?? typed.split(".").pop()),
    }));
    const withColumns = async (table) => ({ ...table, columns: (await this.#ask({ table: table.name })).columns?.[table.name] });
    return (await Promise.all(tables.map(withColumns))).filter((table) => table.columns);
  }

  // The offers, and how many characters before the cursor one of them replaces.
  async offers(sql, cursor) {
    const line = sql.slice(0, cursor).split("\n").pop().slice(-200);
    const [whole, qualifier, word] = line.match(TYPING);
    if (BEFORE_TABLE.test(code(sql.slice(0, cursor - whole.length)).slice(-500))) {
      return { length: whole.length, offers: (await this.#ask({ q: bare(whole) })).tables ?? [] };
    }
    const tables = await this.tablesIn(sql);
    const aliased = qualifier ? tables.filter((table) => table.alias === bare(qualifier)) : [];
    // A subquery's or a CTE's alias most likely hands on the columns of the tables inside it.
    const columns = (aliased.length ? aliased : tables).flatMap((table) => table.columns);
    const unique = [...new Map(columns.map((column) => [column.name, column])).values()];
    const keywords = qualifier || !word ? [] : KEYWORDS.map((name) => ({ name, sql: name }));
    const typed = bare(word);
    const starting = [...unique, ...keywords].filter(({ name }) => name.startsWith(typed));
    // By comment too: many people know a column by its Chinese name.
    const holding = unique.filter(({ name, comment }) => `${name} ${comment}`.toLowerCase().includes(typed));
    return { length: word.length, offers: [...new Set([...starting, ...holding])] };
  }

  #ask(question) {
    const { engine, database } = this.form.elements;
    const address = `${this.form.dataset.names}?${new URLSearchParams({ ...question, engine: engine.value, database: database.value })}`;
    if (!this.#answers.has(address)) {
      const forget = () => (this.#answers.delete(address), {});
      this.#answers.set(address, fetch(address).then((answer) => answer.json()).catch(forget));
    }
    return this.#answers.get(address);
  }
}
