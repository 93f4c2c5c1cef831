// Gives the log's panel the server's lines: a window of a few pages, which moves as one scrolls.
//
// A page has these attributes. `start` and `end` are the places from which to ask for more.
//   earlier, later: there is more on that side       live: more may come
//   row: the line that was asked for                 place-*: what to put in the address
//   note: what to tell the reader                    outdated: the run has gone on in other logs
//   status: the run's                                partial: it merges only some of the logs
//   others-before, others-after: a time at which the others are merged
class LinesFromTheServer {
  static MOST_PAGES = 10;
  static MARGIN = 1200; // pixels from an edge at which more is fetched
  static POLL = 2000; // milliseconds
  static MOST_PAGES_BEHIND = 10; // past this, following skips to the end

  constructor(main) {
    this.urls = main.dataset;
    this.panel = new LogPanel(this);
    this.log = this.panel.log;
    this.status = document.querySelector("#log-status");
    this.follow = document.querySelector("#follow");
    this.edges = { earlier: element("p", { className: "edge" }), later: element("p", { className: "edge" }) };
    this.served = this.log.querySelector(".page"); // it came with the document
    this.window = new AbortController(); // aborts pending fetches when another place is opened
    this.busy = {};
    this.listen();
    this.isLive = Boolean(this.served.dataset.live);
    this.panel.show();
  }

  listen() {
    const jump = document.querySelector("#jump");
    jump.addEventListener("submit", (event) => {
      event.preventDefault();
      this.goToTypedTime(jump.elements.at.value.trim());
    });
    for (const link of document.querySelectorAll("[data-at]")) {
      link.addEventListener("click", (event) => {
        event.preventDefault();
        this.panel.go({ at: link.dataset.at });
      });
    }
    this.follow.addEventListener("change", () => (this.follow.checked ? this.panel.go({ follow: "on" }) : this.stayHere()));
    this.log.addEventListener("scroll", () => {
      const hasLeftTheEnd = this.log.scrollTop < this.lastTop && this.roomBelow() > 40;
      if (hasLeftTheEnd && this.isFollowing && !this.isOpening) this.stayHere();
      this.lastTop = this.log.scrollTop;
      this.extend();
      clearTimeout(this.scrolled);
      this.scrolled = setTimeout(() => this.rememberThePlace(), 300);
    });
  }

  async goToTypedTime(typed) {
    const before = Object.fromEntries(this.panel.state);
    await this.panel.go({ at: typed });
    if (!this.wasRefused) return;
    this.panel.change({ at: "", ...before }, { replace: true }); // or a reload would show only the refusal
    this.extend();
  }

  // Put the scroll position in the address, so that a reload returns to it. A chosen line takes precedence.
  rememberThePlace() {
    const { panel } = this;
    const hasMoved = !this.isOpening && this.revealed && !panel.isInView(this.revealed);
    if (hasMoved && !this.isFollowing && !panel.state.has("line")) this.stayHere();
  }

  readState() {
    return new URLSearchParams(location.search);
  }

  addressOf(state) {
    return `${location.pathname}?${state}`.replace(/%3A|%2C/g, decodeURIComponent).replace(/\?$/, "");
  }

  onState(state) {
    this.isFollowing = state.has("follow");
    this.follow.checked = this.isFollowing;
  }

  onRevealed() {
    this.revealed = this.panel.middleRow();
    this.lastTop = this.log.scrollTop;
    this.extend();
  }

  stayHere() {
    this.revealed = this.panel.middleRow();
    this.panel.change({ at: this.revealed?.dataset.time ?? "end" }, { replace: true });
  }

  // Bring the heading and the controls up to what a new page tells of the run.
  showTheRun(page) {
    const { status, live } = page.dataset;
    Object.assign(document.querySelector("header .pill"), { className: `pill ${status}`, textContent: status });
    this.isLive = Boolean(live);
    this.follow.parentElement.hidden = !live;
    const known = new Set([...this.panel.replica.options].map((option) => option.value));
    for (const name of new Set([...page.children].map((row) => row.dataset.replica))) {
      if (!known.has(name)) this.panel.replica.add(new Option(name, name));
    }
    if (live || page.dataset.later || !this.isFollowing) return;
    this.panel.change({ at: "end" }, { replace: true });
    this.tell(`No more lines will be recorded. The run's status is ${status}. `, element("a", { href: this.urls.run }, "See the diagnosis"));
    this.log.scrollTop = this.log.scrollHeight;
  }

  get pages() {
    return [...this.log.querySelectorAll(".page")];
  }

  roomBelow() {
    return this.log.scrollHeight - this.log.scrollTop - this.log.clientHeight;
  }

  tell(words, ...more) {
    this.status.replaceChildren(words ?? "", ...more);
    this.status.hidden = !words;
  }

  // --- Opening a place ---

  async open(state) {
    const replica = state.get("replica") ?? "";
    const known = !this.served && !this.isOpening && replica === this.replica && this.panel.rowOf(state.get("line"));
    if (known) return known;
    this.window.abort();
    const { signal } = (this.window = new AbortController());
    this.busy = {};
    const page = this.served ?? (await this.fetchPlace(state, signal));
    this.served = null;
    if (!page) return undefined;
    this.replica = replica;
    this.behind = 0;
    this.log.replaceChildren(this.edges.earlier, page, this.edges.later);
    this.tell(page.dataset.note);
    // Put the place's permanent form in the address, so that the link can be shared.
    const { placeLine: line, placeAt: at, placeFollow: follow } = page.dataset;
    if (line || at || follow) this.panel.change({ line, at, follow: follow && "on" }, { replace: true });
    this.labelEdges();
    this.showTheRun(page);
    return this.panel.rowOf(page.dataset.row);
  }

  async fetchPlace(state, signal) {
    const wanted = new URLSearchParams([...state].filter(([name]) => !["q", "regex"].includes(name)));
    this.isOpening = true;
    this.wasRefused = false;
    this.log.ariaBusy = "true";
    const slow = setTimeout(() => this.tell("Loading the log…"), 300);
    try {
      return (await askForMarkup(`${this.urls.lines}?${wanted}`, signal)).firstElementChild;
    } catch (error) {
      if (!signal.aborted) this.tell(error.message, " ", error.isBadRequest ? "" : retryButton(() => this.panel.show()));
      this.wasRefused = Boolean(error.isBadRequest);
      return null;
    } finally {
      clearTimeout(slow);
      if (!signal.aborted) this.isOpening = this.log.ariaBusy = false;
    }
  }

  // --- Moving the window ---

  labelEdges() {
    const [first, last] = [this.pages[0].dataset, this.pages.at(-1).dataset];
    const isEmpty = !this.log.querySelector(".page p");
    const waiting = this.isFollowing ? "Waiting for more lines…" : "No more lines are stored so far.";
    const logs = last.partial ? "these pods' logs" : "the log";
    const end = isEmpty ? "No line was recorded." : `The end of ${logs}.`;
    this.edges.earlier.textContent = first.earlier ? "Loading earlier lines…" : isEmpty ? "" : `The start of ${logs}.`;
    this.edges.later.textContent = last.later ? "Loading later lines…" : last.live ? waiting : end;
    if (!first.earlier && first.othersBefore) this.edges.earlier.append(this.buttonTo(first.othersBefore, "Show earlier pods"));
    if (!last.later && last.othersAfter) this.edges.later.append(this.buttonTo(last.othersAfter, "Show later pods"));
  }

  buttonTo(time, words) {
    return element("button", { type: "button", onclick: () => this.panel.go({ at: time }) }, words);
  }

  extend() {
    if (this.isOpening || !this.pages.length) return;
    const [first, last] = [this.pages[0].dataset, this.pages.at(-1).dataset];
    if (first.earlier && this.log.scrollTop < LinesFromTheServer.MARGIN) this.add("earlier", { before: first.start });
    const isNearTheEnd = this.isFollowing || this.roomBelow() < LinesFromTheServer.MARGIN;
    if (isNearTheEnd && (last.later || last.live)) this.add("later", { after: last.end }, last.later ? 0 : LinesFromTheServer.POLL);
  }

  async add(side, place, pause = 0) {
    if (this.busy[side]) return;
    const { busy, window: { signal } } = this;
    const neighbour = this.pages.at(side === "earlier" ? 0 : -1);
    busy[side] = true;
    try {
      await new Promise((resume) => setTimeout(resume, pause));
      const query = new URLSearchParams({ ...place, replica: this.replica });
      const page = (await askForMarkup(`${this.urls.lines}?${query}`, signal)).firstElementChild;
      signal.throwIfAborted();
      if (neighbour.isConnected) this.keepingThePlace(() => this.insert(side, page, neighbour));
      const mustSkip = this.isFollowing && page.dataset.outdated;
      if (side === "later") this.showTheRun(page);
      this.behind = side === "later" && this.isFollowing && page.dataset.later ? this.behind + 1 : 0;
      if (mustSkip || this.behind > LinesFromTheServer.MOST_PAGES_BEHIND) return void this.panel.show();
    } catch (error) {
      if (signal.aborted) return;
      this.edges[side].textContent = `${error.message} Trying again…`;
      if (side === "later" && this.isFollowing) this.log.scrollTop = this.log.scrollHeight;
      await new Promise((resume) => setTimeout(resume, LinesFromTheServer.POLL));
    }
    busy[side] = false;
    if (!signal.aborted) this.extend();
  }

  insert(side, page, neighbour) {
    if (page.firstElementChild) {
      neighbour[side === "earlier" ? "before" : "after"](page);
      // The side that was asked from has more, whatever the server could tell.
      page.dataset[side === "earlier" ? "later" : "earlier"] = "yes";
    } else {
      for (const name of side === "earlier" ? ["earlier"] : ["later", "live", "end"]) neighbour.dataset[name] = page.dataset[name] ?? "";
    }
    this.dropDistantPages(side);
    this.labelEdges();
    this.panel.markChosen();
  }

  dropDistantPages(grownSide) {
    const view = this.log.getBoundingClientRect();
    while (this.pages.length > LinesFromTheServer.MOST_PAGES) {
      const page = this.pages.at(grownSide === "earlier" ? -1 : 0);
      const { top, bottom } = page.getBoundingClientRect();
      if (Math.max(top - view.bottom, view.top - bottom) < 2 * LinesFromTheServer.MARGIN) return;
      page.remove();
      if (grownSide === "earlier") this.pages.at(-1).dataset.later = "yes";
    }
  }

  keepingThePlace(change) {
    const row = this.panel.middleRow();
    const top = row?.getBoundingClientRect().top;
    change();
    if (this.isFollowing) this.log.scrollTop = this.log.scrollHeight;
    else if (row?.isConnected) this.log.scrollTop += row.getBoundingClientRect().top - top;
    this.lastTop = this.log.scrollTop;
  }

  // --- Searching ---

  async search(state, from, signal) {
    const query = new URLSearchParams([...state].filter(([name]) => ["q", "regex", "replica"].includes(name)));
    if (from) query.set("after", from);
    return (await ask(`${this.urls.search}?${query}`, signal)).json();
  }
}

if (document.querySelector("[data-lines]")) new LinesFromTheServer(document.querySelector("[data-lines]"));
