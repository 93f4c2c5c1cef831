// What the viewer's pages fetch after they have loaded, and the choice of two attempts.

// Fetch a URL. A failure throws an error whose message can be shown to the user.
async function ask(url, signal) {
  let reply;
  try {
    reply = await fetch(url, { signal });
  } catch (error) {
    signal?.throwIfAborted();
    throw new Error("The viewer does not answer. Check that it is still running, and that you are online.");
  }
  if (reply.ok) return reply;
  if (reply.status === 401) throw new Error("You are signed out. Reload the page to sign in.");
  const isOurs = reply.headers.get("Content-Type")?.startsWith("text/plain");
  const error = new Error(isOurs ? await reply.text() : `The viewer cannot be reached (${reply.status}).`);
  throw Object.assign(error, { isBadRequest: reply.status === 400 });
}

async function askForMarkup(url, signal) {
  return element("template", { innerHTML: await (await ask(url, signal)).text() }).content;
}

function retryButton(retry) {
  return element("button", { type: "button", onclick: retry }, "Try again");
}

// --- Sections that load as they come near the window ---

const loads = new Map();

function load(slot) {
  if (!loads.has(slot)) loads.set(slot, fill(slot));
  return loads.get(slot);
}

async function fill(slot) {
  try {
    slot.replaceChildren(await askForMarkup(slot.dataset.load));
    slot.classList.remove("later");
  } catch (error) {
    const retry = retryButton(() => {
      slot.replaceChildren(element("p", { className: "loading" }, "Loading…"));
      fill(slot);
    });
    slot.replaceChildren(element("p", { className: "notice problem", role: "alert" }, error.message, " ", retry));
  }
}

const slots = () => [...document.querySelectorAll("[data-load]")];
const nearness = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => load(entry.target)),
  { rootMargin: "300px" },
);
const watchSlots = () => slots().forEach((slot) => nearness.observe(slot));
watchSlots();
// Tab would pass over a section that is not there yet.
document.addEventListener("keydown", (event) => event.key === "Tab" && slots().forEach(load));

async function goToSection() {
  if (!location.hash) return;
  for (const slot of slots()) {
    await load(slot);
    const section = document.getElementById(location.hash.slice(1));
    if (!section) continue;
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    return section.scrollIntoView();
  }
}
addEventListener("hashchange", goToSection);

// After a reload, the browser cannot scroll back to a section that is not there yet.
async function scrollBackTo(top) {
  for (const slot of slots()) if (slot.offsetTop < top + innerHeight) await load(slot);
  scrollTo({ top });
}
if (document.querySelector("main > [data-load]")) {
  addEventListener("scrollend", () => history.replaceState({ top: scrollY }, ""));
}
if (history.state?.top) scrollBackTo(history.state.top);
else goToSection();

// After Back, the filters are those of the list that is shown, and not what was typed over them.
addEventListener("pageshow", (event) => event.persisted && document.querySelector(".filters")?.reset());

// --- Refreshing a list that was served stale from the cache ---

async function bringUpToDate(notice) {
  try {
    await ask(notice.dataset.wait);
    const newer = await askForMarkup(location.href);
    const isInUse = document.querySelector("main :focus, #compare :checked");
    if (isInUse) return notice.replaceChildren(element("a", { href: location.href }, "Show the changes since then"));
    document.querySelector("main").replaceWith(newer.querySelector("main"));
    watchSlots();
    showTicked();
  } catch (error) {
    notice.textContent = error.message;
  }
}
document.querySelectorAll("[data-wait]").forEach(bringUpToDate);

// --- Two attempts to compare ---

function showTicked() {
  const compare = document.querySelector("#compare");
  if (!compare) return;
  const ticked = [...compare.querySelectorAll(":checked")].map((box) => box.value);
  compare.querySelector(".bar button").disabled = ticked.length !== 2;
  compare.querySelector(".bar output").textContent =
    ticked.length === 2 ? ticked.join(" and ") : `Tick two attempts to see what changed between them.${ticked.length ? ` You have ticked ${ticked.length}.` : ""}`;
}
document.addEventListener("change", showTicked);
addEventListener("pageshow", showTicked);
