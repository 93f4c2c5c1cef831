// The controls of a log. The address holds its state, so a reload and Back agree with the controls.
//
// The state is `replica`, `q` and `regex`, and one place: `line`, `at` or `follow`.
// A source gives the lines: report-log.js those of the file, and viewer-log.js those of the server.
//   readState() and addressOf(state)
//   open(state): puts the wanted lines in the log, and resolves to the row of that place, if any
//   search(state, from, signal): resolves to one step, {hits, next, share, damaged}
//   isLive: whether more lines may come
class LogPanel {
  static MOST_RESULTS = 200; // a search pauses after so many more,
  static LONGEST_SEARCH = 30_000; // or after so many milliseconds

  constructor(source) {
    this.source = source;
    this.log = document.querySelector("#log");
    this.form = document.querySelector("#search");
    this.replica = document.querySelector("#filter select");
    this.found = document.querySelector("#found");
    this.results = this.found.querySelector(".results");
    this.state = new URLSearchParams();
    this.searched = null; // the search that the results belong to
    this.listen();
  }

  listen() {
    this.replica.addEventListener("change", () => this.go({ replica: this.replica.value, ...this.presentPlace() }));
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.find();
    });
    this.form.q.addEventListener("input", () => this.form.q.value || this.change({ q: "", regex: "" }));
    this.found.querySelector("#cancel").addEventListener("click", () => this.searching.abort());
    this.found.querySelector("#search-on").addEventListener("click", () => (this.progress.mayGrow ? this.startSearch() : this.searchOn()));
    this.results.addEventListener("click", (event) => this.onLink(event, (line) => this.go({ line })));
    this.results.addEventListener("keydown", (event) => this.onKeyInResults(event));
    this.log.addEventListener("click", (event) => this.onLink(event, () => this.choose(event.target.closest("p"))));
    this.log.addEventListener("keydown", (event) => this.onKeyInLog(event));
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target.matches("input")) return;
      event.preventDefault();
      this.form.q.select();
    });
    addEventListener("popstate", () => this.show());
  }

  // --- The state ---

  // Write changes to the address. A new place (line, at or follow) replaces the old one.
  change(changes, { replace = false } = {}) {
    const state = new URLSearchParams(this.state);
    const places = ["line", "at", "follow"];
    if (places.some((name) => name in changes)) places.forEach((name) => state.delete(name));
    for (const [name, value] of Object.entries(changes)) value ? state.set(name, value) : state.delete(name);
    const isNew = String(state) !== String(this.state);
    history[replace || !isNew ? "replaceState" : "pushState"](null, "", this.source.addressOf(state));
    this.state = state;
    this.showControls();
  }

  go(changes) {
    this.change(changes);
    return this.show();
  }

  // Make the controls and the log show what the address says.
  async show() {
    const state = this.source.readState();
    if (!state) return; // the address is of another section
    this.state = state;
    this.showControls();
    const row = await this.source.open(state);
    this.markChosen();
    if (row !== undefined) this.reveal(row);
  }

  showControls() {
    const wanted = ["q", "regex", "replica"].map((name) => this.state.get(name) ?? "");
    this.replica.value = wanted[2];
    if (JSON.stringify(wanted) !== this.searched) {
      this.searched = JSON.stringify(wanted);
      this.form.q.value = wanted[0];
      if (this.form.regex) this.form.regex.checked = Boolean(wanted[1]);
      this.startSearch();
    }
    this.source.onState?.(this.state);
  }

  // --- The chosen line ---

  rows() {
    return [...this.log.querySelectorAll("[data-line]:not([hidden])")];
  }

  rowOf(line, within = this.log) {
    return line ? within.querySelector(`[data-line="${CSS.escape(line)}"]`) : null;
  }

  middleRow() {
    const { top, height } = this.log.getBoundingClientRect();
    return this.rows().find((row) => row.getBoundingClientRect().bottom > top + height / 2) ?? this.rows().at(-1);
  }

  isInView(row) {
    const [box, view] = [row, this.log].map((each) => each?.getBoundingClientRect());
    return Boolean(box) && box.bottom > view.top && box.top < view.bottom;
  }

  // Where to stay when the filter changes.
  presentPlace() {
    const isAtTheLine = this.state.has("line") && this.isInView(this.log.querySelector(".chosen:not([hidden]), .here"));
    const isFixed = isAtTheLine || this.state.has("follow");
    return isFixed || !this.middleRow() ? {} : { at: this.middleRow().dataset.time };
  }

  choose(row, options) {
    this.change({ line: row.dataset.line }, options);
    this.markChosen();
  }

  markChosen() {
    for (const list of [this.log, this.results]) {
      list.querySelector(".chosen")?.classList.remove("chosen");
      this.rowOf(this.state.get("line"), list)?.classList.add("chosen");
    }
    const result = this.results.querySelector(".chosen");
    if (result) this.scrollTo(result, this.results, "nearest");
    this.highlight();
  }

  // Show a row in the middle of the log, or with none the log's end, and the log in the window.
  reveal(row) {
    this.log.querySelector(".here")?.classList.remove("here");
    if (row && this.state.get("at") !== "start") row.classList.add("here");
    if (row) this.scrollTo(row, this.log, "center");
    else this.log.scrollTop = this.log.scrollHeight;
    if (String(this.state)) this.log.scrollIntoView({ block: "nearest" });
    this.source.onRevealed?.();
  }

  scrollTo(row, list, where) {
    const top = row.getBoundingClientRect().top - list.getBoundingClientRect().top;
    const room = Math.max(list.clientHeight - row.offsetHeight, 0);
    list.scrollTop += where === "center" ? top - room / 2 : Math.min(top, 0) + Math.max(top - room, 0);
  }

  onLink(event, follow) {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link.closest("[data-line]").dataset.line);
  }

  onKeyInLog(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const end = { Home: "start", End: "end" }[event.key];
    if (step || end) event.preventDefault();
    if (end) this.go({ at: end });
    if (!step) return;
    const rows = this.rows();
    const from = this.log.querySelector(".chosen:not([hidden])");
    const isInView = this.isInView(from);
    const row = isInView ? rows[rows.indexOf(from) + step] : this.middleRow();
    if (!row) return;
    this.choose(row, { replace: isInView });
    this.scrollTo(row, this.log, "nearest");
  }

  // --- The search ---

  // Enter opens the first result, and then each next one. Past the last, a live log is searched again.
  find() {
    const before = this.searched;
    this.change({ q: this.form.q.value, regex: this.form.regex?.checked && this.form.q.value ? "on" : "" });
    const chosen = this.results.querySelector(".chosen");
    const next = chosen?.nextElementSibling ?? (chosen && this.progress.mayGrow ? null : this.results.firstElementChild);
    this.opensFirstResult = !next;
    if (next) this.go({ line: next.dataset.line });
    else if (before === this.searched && this.found.querySelector("#cancel").hidden) this.startSearch(true);
  }

  startSearch(opensFirstResult = false) {
    this.searching?.abort();
    this.searching = null;
    this.opensFirstResult = opensFirstResult;
    this.progress = { next: null, share: 0, damaged: 0 };
    this.results.replaceChildren();
    this.found.hidden = !this.state.get("q");
    this.highlight();
    if (this.state.get("q")) this.searchOn();
  }

  async searchOn() {
    const searching = (this.searching = new AbortController());
    const progress = this.progress;
    const most = this.results.childElementCount + LogPanel.MOST_RESULTS;
    const deadline = performance.now() + LogPanel.LONGEST_SEARCH;
    const wasLive = this.source.isLive;
    let outcome = "Paused";
    this.showProgress("Searching");
    try {
      while (this.results.childElementCount < most && performance.now() < deadline) {
        const step = await this.source.search(this.state, progress.next, searching.signal);
        searching.signal.throwIfAborted();
        Object.assign(progress, { next: step.next, share: progress.share + step.share, damaged: progress.damaged + step.damaged });
        this.addResults(step.hits);
        if (!step.next) {
          progress.mayGrow = wasLive;
          outcome = "";
          break;
        }
        this.showProgress("Searching");
      }
    } catch (error) {
      outcome = searching.signal.aborted ? "Cancelled" : error;
    }
    if (searching === this.searching) this.showProgress(outcome);
  }

  addResults(hits) {
    if (!hits.length) return;
    const isFirst = !this.results.firstChild;
    for (const hit of hits) {
      const state = new URLSearchParams({ ...Object.fromEntries(this.state), line: hit.line });
      const who = element("b", { className: "who" }, hit.label);
      who.style.setProperty("--hue", hit.hue);
      const text = element("span", {}, hit.before, element("mark", {}, hit.match), hit.after);
      const link = element("a", { href: this.source.addressOf(state), tabIndex: -1 }, element("time", {}, hit.time), who, text);
      Object.assign(link.dataset, { line: hit.line, time: hit.stamp });
      link.classList.toggle("chosen", hit.line === this.state.get("line"));
      let before = this.results.lastElementChild; // the logs are searched one after another
      while (before?.dataset.time > hit.stamp) before = before.previousElementSibling;
      before ? before.after(link) : this.results.prepend(link);
    }
    if (!isFirst) return;
    this.results.firstElementChild.tabIndex = 0;
    const chosen = this.log.querySelector(".chosen:not([hidden])");
    if (this.opensFirstResult) this.go({ line: this.results.firstElementChild.dataset.line });
    else if (chosen) this.reveal(chosen); // the results have taken some of the log's room
  }

  // `outcome` is a word for a search that has not reached the end, or the error that ended it.
  showProgress(outcome) {
    const { share, damaged, mayGrow } = this.progress;
    const count = this.results.childElementCount;
    const found = count ? counted(count, "matching line") : "No matching line";
    let words = outcome ? `${outcome} at ${Math.min(Math.floor(100 * share), 99)}%. ${found} so far.` : `${found}.`;
    if (mayGrow) words = `${found} as of ${new Date().toISOString().slice(11, 19)}.`;
    if (outcome instanceof Error) words = outcome.message;
    if (damaged) words += ` ${counted(damaged, "damaged part")} could not be searched.`;
    this.found.querySelector("output").textContent = words;
    const [bar, cancel, searchOn] = this.found.querySelectorAll("progress, button");
    const hadFocus = [cancel, searchOn].includes(document.activeElement);
    bar.value = share;
    bar.hidden = cancel.hidden = outcome !== "Searching";
    searchOn.textContent = mayGrow ? "Search again" : "Continue search";
    searchOn.hidden = !(outcome || mayGrow) || outcome === "Searching" || Boolean(outcome.isBadRequest);
    if (hadFocus) ([cancel, searchOn].find((button) => !button.hidden) ?? this.form.q).focus();
  }

  onKeyInResults(event) {
    const next = { ArrowUp: event.target.previousElementSibling, ArrowDown: event.target.nextElementSibling }[event.key];
    if (!next || !event.target.dataset.line) return;
    event.preventDefault();
    next.focus();
    this.go({ line: next.dataset.line });
  }

  // Tint the text that is searched for, without changing any row.
  highlight() {
    if (!CSS.highlights) return;
    const text = this.state.has("regex") ? "" : this.state.get("q");
    const pattern = text && literalPattern(text, "gi");
    const marks = new Highlight();
    const nodes = document.createTreeWalker(this.log, NodeFilter.SHOW_TEXT);
    while (pattern && marks.size < 2000 && nodes.nextNode()) {
      const node = nodes.currentNode;
      for (const found of node.parentElement.closest("[data-line] > span") ? node.data.matchAll(pattern) : []) {
        marks.add(new StaticRange({ startContainer: node, startOffset: found.index, endContainer: node, endOffset: found.index + found[0].length }));
      }
    }
    CSS.highlights.set("found", marks);
  }
}

const literalPattern = (text, flags) => new RegExp(text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), flags);
