// The side panel: takes, the prompt, and its events.
import { byId, element, removeButton, seconds, verdictOf } from "./dom.js";
import { go, shownJob } from "./navigation.js";
import { localUrl, upload } from "./server.js";
import { addTake, change, shot } from "./shot.js";
import { run, showError, stop } from "./status.js";

const THUMBNAIL_HEIGHT = 96;
let ranking = []; // of the takes that have a verdict, best first

function picture(path) {
  const image = element("img", { alt: "" });
  localUrl(path).then((url) => (image.src = url), () => {}); // the check says what is wrong with the file
  return image;
}

/** Takes often differ only at the end of their names, so a long name wraps, and at its own joints. */
const fileName = (name) => element("span", {}, ...name.split(/(?=[._-])/).flatMap((part) => [part, element("wbr")]));

function takeItem(take) {
  const verdict = ranking.find(({ digest }) => digest === take.digest);
  const [tone, words] = verdict ? verdictOf(verdict) : ["soft", seconds(take.duration)];
  const place = verdict && ranking.length > 1 ? `#${ranking.indexOf(verdict) + 1} · ` : "";
  const select = () => {
    if (take.digest !== shot.selected) change({ selected: take.digest, cut: null });
    go();
  };
  const remove = () => {
    const takes = shot.takes.filter((other) => other !== take);
    change(take.digest === shot.selected ? { takes, selected: takes[0]?.digest ?? "", cut: null } : { takes });
    go();
  };
  const ariaPressed = take.digest === shot.selected && !shownJob();
  const button = element(
    "button",
    { type: "button", id: `take-${take.digest}`, className: "take", ariaPressed, title: verdict?.summary ?? "", onclick: select },
    picture(`/v1/files/${take.digest}/frame?at=${take.duration / 2}&height=${THUMBNAIL_HEIGHT}`),
    fileName(take.name),
    element("small", { className: tone }, place + words),
  );
  return element("li", {}, button, removeButton(`Remove ${take.name}`, remove));
}

function imageItem({ digest, name }) {
  const remove = () => {
    change({ image: null });
    go();
  };
  const note = element("small", { className: "soft" }, "New videos start on this");
  const card = element("div", { className: "take" }, picture(`/v1/files/${digest}`), fileName(name), note);
  return element("li", {}, card, removeButton(`Remove ${name}`, remove));
}

export function showTakes(newRanking = ranking) {
  ranking = newRanking.filter(({ digest }) => shot.takes.some((take) => take.digest === digest));
  const place = (take) => (ranking.findIndex(({ digest }) => digest === take.digest) + 1) || Infinity;
  const focused = document.activeElement.id;
  const items = shot.takes.toSorted((a, b) => place(a) - place(b)).map(takeItem);
  byId("takes").replaceChildren(...items, ...(shot.image ? [imageItem(shot.image)] : []));
  if (focused.startsWith("take-")) byId(focused)?.focus();
  byId("check").textContent = shot.takes.length > 1 ? "Check and rank" : shot.takes.length ? "Check" : "Read the prompt";
}

/** Show one take's verdict at once. A ranking keeps its order until the next one comes. */
export function showVerdict(verdict) {
  showTakes(ranking.length > 1 ? ranking.map((each) => (each.digest === verdict.digest ? verdict : each)) : [verdict]);
}

/** What is on show was worked out for another goal, so nothing may be answered or bought from it. */
function goalChanged(fields) {
  change({ ...fields, checked: false, confirmed: false });
  byId("reread").hidden = !shot.eventsEdited;
  byId("confirm").hidden = true;
  showTakes([]);
  if (shownJob()) return;
  for (const kind of ["stage", "repair"]) stop(kind);
  for (const id of ["stage", "marks", "repair"]) byId(id).inert = true;
}

function editEvents(events) {
  goalChanged({ events, eventsEdited: true });
}

function eventItem(text, index) {
  const oninput = ({ target }) => editEvents(shot.events.with(index, target.value));
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    byId("inputs").requestSubmit();
  };
  const remove = () => {
    editEvents(shot.events.toSpliced(index, 1));
    showEvents();
    byId("add-event").focus();
  };
  const field = element("textarea", { rows: 1, dir: "auto", value: text, ariaLabel: `Event ${index + 1}`, oninput, onkeydown });
  return element("li", {}, field, removeButton(`Remove event ${index + 1}`, remove));
}

export function showEvents() {
  const fields = [...byId("events").querySelectorAll("textarea")];
  const shown = fields.length === shot.events.length && fields.every((field, index) => field.value === shot.events[index]);
  if (!shown) byId("events").replaceChildren(...shot.events.map(eventItem));
  byId("reading").hidden = !shot.events.length && !shot.eventsEdited && !shot.checked;
  byId("reread").hidden = !shot.eventsEdited;
}

export function showReading({ events, warnings, ignored, doubtful }) {
  if (!shot.eventsEdited && String(events) !== String(shot.events)) change({ events });
  showEvents();
  const notes = warnings.map((warning) => element("p", { className: "notice" }, warning));
  if (ignored.length) notes.push(element("p", { className: "soft small", dir: "auto" }, `Not checked: ${ignored.join("; ")}`));
  byId("reading-notes").replaceChildren(...notes);
  byId("confirm").hidden = !doubtful || shot.confirmed;
}

/** Upload files, and return the takes among them. One that is refused does not hold up the others. */
export async function addFiles(files) {
  const [takes, faults] = [[], []];
  for (const file of files) {
    const work = async (signal, onProgress) => {
      const animates = ["image/gif", "image/webp"].includes(file.type);
      const video = file.type.startsWith("image/") && !animates ? null : upload("/v1/videos", file, onProgress);
      const added = await (animates ? video.catch(() => null) : video);
      const isStill = !added || (animates && added.duration * added.fps < 1.5);
      if (isStill) change({ image: await upload("/v1/images", file, onProgress) });
      else takes.push(addTake(added));
    };
    await run("upload", `Adding ${file.name}`, work, (message) => faults.push(message));
    showTakes();
  }
  showError(faults.join(" "));
  return takes;
}

/** Hand the files that are chosen in a drop zone, or dropped on `area`, to `onFiles`. */
export function takeFiles(zone, area, onFiles) {
  const input = zone.querySelector("input");
  input.onchange = () => {
    onFiles([...input.files]);
    input.value = "";
  };
  area.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length || event.defaultPrevented) return;
    event.preventDefault();
    onFiles([...event.dataTransfer.files]);
  });
}

export function startInputs() {
  const prompt = byId("prompt");
  prompt.value = shot.prompt;
  prompt.oninput = () => {
    goalChanged({ prompt: prompt.value, ...(!shot.eventsEdited && { events: [] }) });
    byId("reading-notes").replaceChildren();
    showEvents();
  };
  prompt.onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && byId("inputs").requestSubmit();
  byId("inputs").onsubmit = (event) => {
    event.preventDefault();
    showError("");
    change({ checked: true });
    go();
  };
  byId("add-event").onclick = () => {
    editEvents([...shot.events, ""]);
    showEvents();
    byId("events").lastChild.firstChild.focus();
  };
  byId("reread").onclick = () => {
    goalChanged({ events: [], eventsEdited: false });
    byId("inputs").requestSubmit();
  };
  byId("confirm").onclick = () => {
    change({ confirmed: true });
    go();
  };
  takeFiles(byId("add-files"), document, (files) => addFiles(files).then(() => go()));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      if (type === "dragover") event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
    });
  }
}
