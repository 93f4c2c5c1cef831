// Searches the log. The page reads well without this. A job's text only ever becomes text nodes.
const log = document.querySelector(".log");
const search = document.querySelector("#search");
const source = document.querySelector("#source");
const count = document.querySelector("#count");
const rows = [...log.children].map((row) => ({
  row,
  cell: row.lastChild,
  text: row.lastChild.textContent,
  label: row.querySelector(".who").textContent,
  isLine: !row.matches(".note, .gap"),
}));
const MARKED_ROWS = 500;

function draw(entry, parts) {
  if (!parts && !entry.marked) return;
  entry.marked = Boolean(parts);
  entry.cell.replaceChildren(
    ...(parts ?? [entry.text]).map((part, index) =>
      index % 2 ? Object.assign(document.createElement("mark"), { textContent: part }) : part,
    ),
  );
}

function filter() {
  const literal = search.value.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const pattern = literal && new RegExp(`(${literal})`, "i");
  let shown = 0;
  for (const entry of rows) {
    const wanted =
      (!source.value || entry.label === source.value) &&
      (!pattern || (entry.isLine && pattern.test(entry.text)));
    entry.row.hidden = !wanted;
    shown += wanted && entry.isLine;
    draw(entry, wanted && pattern && shown <= MARKED_ROWS ? entry.text.split(pattern) : null);
  }
  const all = rows.filter((entry) => entry.isLine).length;
  const total = `${all.toLocaleString("en")} ${all === 1 ? "line" : "lines"}`;
  count.textContent = shown === all ? total : `${shown.toLocaleString("en")} of ${total}`;
  log.classList.toggle("searching", Boolean(pattern));
  log.scrollTop = pattern ? 0 : log.scrollHeight;
}

// A click on a result shows it among its neighbours.
log.addEventListener("click", (event) => {
  const row = event.target.closest("p");
  if (!row || !search.value || !getSelection().isCollapsed) return;
  search.value = "";
  filter();
  log.querySelector(".chosen")?.classList.remove("chosen");
  row.classList.add("chosen");
  log.scrollTop = row.offsetTop - log.clientHeight / 2;
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
search.addEventListener("input", filter);
source.addEventListener("change", filter);
search.hidden = source.hidden = false;
filter();
