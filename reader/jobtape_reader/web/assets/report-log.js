// Gives the log's panel the lines that are in the report. Its state is in the address's fragment.
class LinesInTheFile {
  constructor() {
    this.panel = new LogPanel(this);
    this.all = [...this.panel.log.children];
    this.panel.show();
  }

  readState() {
    const fragment = location.hash.slice(1);
    if (!fragment || fragment.includes("=")) return new URLSearchParams(fragment);
    // The address is of a section. The history keeps what the log showed then, for Back.
    const present = String(this.panel.state);
    history.replaceState(history.state ?? present, "");
    return history.state === present ? null : new URLSearchParams(history.state);
  }

  addressOf(state) {
    return `#${String(state) || "replica="}`;
  }

  open(state) {
    const replica = state.get("replica");
    for (const row of this.all) row.hidden = Boolean(replica) && row.dataset.replica !== replica;
    const at = state.get("at");
    const chosen = this.panel.rowOf(state.get("line") ?? (at ? null : "key"));
    const rows = this.panel.rows();
    if (chosen && !chosen.hidden) return chosen;
    if (at === "start") return rows[0] ?? null;
    const time = Date.parse(state.has("line") ? chosen?.dataset.time : at);
    return rows.find((row) => Date.parse(row.dataset.time) >= time) ?? null;
  }

  search(state, from) {
    const pattern = literalPattern(state.get("q"), "i");
    const replica = state.get("replica");
    const rows = this.all.filter((row) => row.dataset.line && (!replica || row.dataset.replica === replica));
    const hits = [];
    let index = from ?? 0;
    for (; index < rows.length && hits.length < LogPanel.MOST_RESULTS; index++) {
      const [time, who, text] = [...rows[index].children].map((cell) => cell.textContent);
      const found = pattern.exec(text);
      if (!found) continue;
      const start = Math.max(found.index - 60, 0);
      hits.push({
        line: rows[index].dataset.line,
        stamp: rows[index].dataset.time,
        time,
        label: who,
        hue: rows[index].children[1].style.getPropertyValue("--hue"),
        before: (start ? "…" : "") + text.slice(start, found.index),
        match: found[0],
        after: text.slice(found.index + found[0].length),
      });
    }
    return { hits, next: index < rows.length ? index : null, share: (index - (from ?? 0)) / rows.length, damaged: 0 };
  }
}

if (document.querySelector("#log")) {
  const lines = new LinesInTheFile();
  if (!lines.readState()) lines.panel.reveal(lines.open(lines.panel.state));
}
