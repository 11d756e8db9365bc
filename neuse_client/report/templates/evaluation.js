// The table of rows: filtering, sorting, and each row's videos side by side.
const table = document.querySelector("#rows");
const filters = document.querySelector("#filters");
const rows = [...table.tBodies];

function applyFilters() {
  const { text, answer, set, theme } = Object.fromEntries(new FormData(filters));
  const words = text.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const tags = row.querySelectorAll("[data-tags]")[set ?? 0].dataset.tags.split(" ");
    const content = row.rows[0].textContent.toLowerCase();
    row.hidden = !(
      (!answer || tags.includes(answer)) &&
      (!theme || row.dataset.theme === theme) &&
      words.every((word) => content.includes(word))
    );
    if (row.hidden) closeVideos(row);
  }
  filters.elements.shown.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
}

function sortBy(heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const collator = new Intl.Collator(undefined, { numeric: true });
  const keyed = rows.map((row) => {
    const cell = row.rows[0].cells[heading.cellIndex];
    return { row, key: "value" in cell.dataset ? parseFloat(cell.dataset.value) : cell.textContent.trim() };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string") return direction * collator.compare(a, b);
    return Number.isNaN(a) - Number.isNaN(b) || direction * (a - b) || 0; // rows with no figure come last
  });
  table.append(...keyed.map(({ row }) => row));
}

// Players are made on demand, since a browser allows a page only so many.
function openVideos(row) {
  const cell = row.insertRow().insertCell();
  cell.colSpan = row.rows[0].cells.length;
  const strip = cell.appendChild(document.createElement("div"));
  strip.className = "row-videos";
  for (const link of row.querySelectorAll("a[data-caption]")) {
    const figure = strip.appendChild(document.createElement("figure"));
    const caption = Object.assign(document.createElement("figcaption"), { textContent: link.dataset.caption });
    const video = document.createElement("video");
    Object.assign(video, { src: link.href, controls: true, muted: true, autoplay: true, playsInline: true });
    video.onerror = () => video.replaceWith("This browser cannot play it. The link above opens the file.");
    figure.append(caption, video);
  }
  row.querySelector(".watch").ariaExpanded = "true";
  strip.scrollIntoView({ block: "nearest" });
}

function closeVideos(row) {
  if (row.rows.length < 2) return;
  row.deleteRow(1);
  row.querySelector(".watch").ariaExpanded = "false";
}

table.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const row = button?.closest("tbody");
  if (row) (row.rows.length > 1 ? closeVideos : openVideos)(row);
  else if (button) sortBy(button.closest("th"));
});
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("a[data-answer]")) {
  link.addEventListener("click", () => {
    filters.reset();
    filters.elements.answer.value = link.dataset.answer;
    applyFilters();
  });
}
window.addEventListener("pageshow", applyFilters); // after a reload, the browser restores the fields
